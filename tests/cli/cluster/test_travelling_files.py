"""What travels between the driver and a worker. None of this needs Ray."""

from pathlib import Path

import pytest

from evalkit._util.errors import Exit
from evalkit.cli.cluster import files
from evalkit.cli.cluster.collector import Collector
from evalkit.store.folder import RunFolder
from support.own import write


def test_a_copy_has_the_project_without_secrets_environments_or_runs(tmp_path):
    project, copy = tmp_path / "project", tmp_path / "copy"
    kept = ["evalkit.yaml", "shop/agent.py", "shop/serve.sh"]
    left = [".env", "shop/.env", "shop/key.json", "env/pyvenv.cfg", "runs/mlflow.db"]
    left += ["old/a/run.json", "old/a/results.jsonl", "shop/__pycache__/agent.pyc"]
    write(project, dict.fromkeys(kept + left, "x") | {".gitignore": "key.json"})
    (project / "shop/serve.sh").chmod(0o755)
    (project / "shop/up").symlink_to(project)

    sent = Collector(project, project / "runs").read_project()

    assert sorted(sent) == list(map(Path, kept))
    assert not files.holds(copy, sent)
    files.write_files(copy, sent)
    assert files.holds(copy, sent) and (copy / "shop/serve.sh").stat().st_mode & 0o100
    write(copy, {"shop/agent.py": "stale"})
    assert not files.holds(copy, sent)


def test_a_project_over_the_limit_is_not_read(tmp_path):
    with (tmp_path / "data").open("wb") as sparse:
        sparse.truncate(files.MOST_BYTES + 1)
    assert Collector(tmp_path, tmp_path / "runs").read_project() is None


def test_a_mirror_sends_only_new_lines_and_loses_none_to_a_failed_push(tmp_path):
    here, there, sent = tmp_path / "here", tmp_path / "there", []
    mirror = files.Mirror(here, there)

    def fail(changes):
        raise OSError("full")

    write(here, {"results.jsonl": "1\n", "winner/root.txt": "A", ".running.lock": ""})
    mirror.push(sent.extend)
    write(here, {"results.jsonl": "1\n2\n"})
    with pytest.raises(OSError, match="full"):
        mirror.push(fail)
    write(here, {"results.jsonl": "1\n2\n3\n"})
    mirror.push(sent.extend)

    assert [change.content for change in sent] == [b"A", b"1\n", b"2\n3\n"]
    for change in sent:
        change.apply()
    assert (there / "results.jsonl").read_text() == "1\n2\n3\n"


def test_only_a_jobs_latest_worker_may_write_and_nobody_resumes_beside_it(tmp_path):
    collector, folder = Collector(tmp_path, tmp_path), tmp_path / "run"
    collector.begin(0, [])
    collector.note_folder(0, 1, folder, mirrored=True)
    assert RunFolder(folder).is_live()

    assert collector.begin(0, []).folder == folder
    with pytest.raises(RuntimeError, match="another worker"):
        collector.write(0, 1, [files.Change(folder / "results.jsonl", 0, b"stale")])
    collector.end(0, 2, Exit.DONE, {})

    assert not RunFolder(folder).is_live() and not (folder / "results.jsonl").exists()
