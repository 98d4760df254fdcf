"""Has a release write the archives that later ones must open.

    PYTHONPATH=tests python tests/stored/write_archives.py CHECKOUT NUMBER format mlflow shop

CHECKOUT holds the release, and NUMBER counts releases: d6cf300 is 1 and f644e20 is 2.
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from contextlib import chdir, closing
from pathlib import Path

from google.adk.agents import LlmAgent

from evalkit_worlds.dinner.answer import Booking, write_booking
from evalkit_worlds.dinner.brief import write_brief
from evalkit_worlds.dinner.data import at, guests_named
from support import shop_project
from support.analytics import Scripted, record, write_rows
from support.own import write
from support.server import ModelServer


class Release:
    def __init__(self, checkout, number):
        self.checkout, self.number = checkout, number
        homes = [checkout, checkout / "plugins", checkout / "worlds"]
        self.env = {
            "PYTHONPATH": os.pathsep.join(map(str, homes)),
            "NO_GCE_CHECK": "true",
            "LOGNAME": "user",
        }

    def run(self, name, *arguments, mlflow=False):
        """Runs a command. The run's folder gets this name, unless MLflow knows it by its own."""
        before = set(Path("runs").glob("*/run.json"))
        line = [sys.executable, "-B", "-m", "evalkit", *arguments, f"mlflow.enabled={mlflow}"]
        subprocess.run(line, env=self.env, check=False)
        [manifest] = set(Path("runs").glob("*/run.json")) - before
        if not mlflow:
            manifest.parent.rename(f"runs/{name}")


def write_format(release):
    bank = ("world=bank", "instruction=draft", "judge=[trajectory,checker]")
    release.run("exam", *bank, "cases=[bien_parti,label_gives_order]")
    release.run("loop", "world=dinner", "judge=checker", "loop=gepa")
    rows = []
    for guest in ("Nadia", "Marcus"):
        answer = write_booking(Booking("Smoke & Barrel", at(19)), "It suits us.")
        host = LlmAgent(name="host", model=Scripted(script=[answer]))
        rows += record(host, write_brief("tonight", guests_named((guest, "Ben"))), session_id=guest)
    release.run("harvest", "task=harvest", f"source.path={write_rows(Path('rows.jsonl'), rows)}")
    Path("rows.jsonl").unlink()


def write_mlflow(release):
    release.run("loop", "experiment=optimize_proxy", "mlflow.traces=1", mlflow=True)


def write_shop(release):
    write(Path(), shop_project.list_files())
    Path("shop/parcel.png").write_bytes(shop_project.PHOTO)
    exam = (*shop_project.EXAM, "repeats=2")
    recording = ["cache=true", "cache_dir=recording"] + ["tools.cache=true"] * (release.number > 1)
    with ModelServer(shop_project.answer, port=shop_project.RECORDED_AT) as server:
        release.env |= {"GOOGLE_API_KEY": server.key, "GOOGLE_GEMINI_BASE_URL": server.url}
        release.run("exam", *exam, *recording)
        release.run("cut", *exam, "limits.calls=5", "concurrency=1")
        release.run("rejudged", "task=rejudge", "run=runs/exam")
        release.run("calibrated", "task=calibrate", "run=runs/exam", "calibrate.labels=labels.csv")
        release.run("tracked", *shop_project.EXAM, mlflow=True)
    Path("ran.log").unlink()


def pack(release, archive):
    """Paths become relative, or start at /project where MLflow needs them whole."""
    here = str(Path.cwd())
    places = {sys.prefix: "/venv", str(release.checkout): "/evalkit"}

    def move(text, whole):
        own = {here: "/project"} if whole else {f"{here}/": "", here: "."}
        for old, new in (own | places).items():
            text = text.replace(old, new)
        return text

    if (database := Path("runs/mlflow.db")).exists():
        with closing(sqlite3.connect(database)) as stored:
            script = move("\n".join(stored.iterdump()), whole=True)
        database.unlink()
        with closing(sqlite3.connect(database)) as stored:
            stored.executescript(script)
    with zipfile.ZipFile(archive, "x", zipfile.ZIP_DEFLATED, compresslevel=9) as packed:
        for path in sorted(filter(Path.is_file, Path().rglob("*"))):
            if path.suffix in (".json", ".jsonl"):
                text = move(path.read_text("utf-8"), whole=path.name == "mlflow.json")
                packed.writestr(path.as_posix(), text)
            elif path.suffix not in (".html", ".lock", ".log"):
                packed.write(path)


if __name__ == "__main__":
    writers = {"format": write_format, "mlflow": write_mlflow, "shop": write_shop}
    checkout, number, *names = sys.argv[1:]
    stored = Path(__file__).resolve().parent
    for name in names:
        release = Release(Path(checkout).resolve(), int(number))
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            writers[name](release)
            pack(release, stored / f"{name}-{number}.zip")
