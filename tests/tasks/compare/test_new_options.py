import json

from evalkit.store.folder import RunFolder

EXAM = ("world=bank", "judge=trajectory")


def test_an_option_that_the_older_run_never_had_is_no_difference(evalkit):
    old = evalkit(*EXAM).folder
    [path] = [each for each in old.glob("*.json") if "identity" in json.loads(each.read_bytes())]
    manifest = json.loads(path.read_bytes())
    for option in ("only", "partial"):
        del manifest["config"]["judge"]["trajectory"][option]
    path.write_text(json.dumps(manifest))
    assert "partial" not in RunFolder(old).manifest.config["judge"]["trajectory"]

    def compare(*options):
        new = evalkit(*EXAM, *options).folder
        return evalkit("task=compare", f"baseline={old}", f"run={new}").report["compare"]

    assert evalkit(f"resume={old}").code == 0
    same = compare()
    assert (same["same_judges"], same["config"]) == (True, {})
    assert not compare("judge.trajectory.partial=true")["same_judges"]
