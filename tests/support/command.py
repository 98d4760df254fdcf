"""Runs the command line as a user would, and reads what it left."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from evalkit.cli.command import command
from support import writers

ROOT = Path(__file__).parents[2]


@dataclass
class Ran:
    code: int
    out: str
    """Both streams."""
    report: dict | None

    @property
    def folder(self):
        return Path(self.report["run_dir"])

    @property
    def statuses(self):
        return {case["id"]: case["status"] for case in self.report["cases"]}

    def mlflow(self):
        from mlflow import MlflowClient

        uri = self.report["mlflow"]["tracking_uri"]
        return MlflowClient(uri, uri)


class Command:
    """MLflow is off unless a test asks for it, since a new store takes seconds to make."""

    def __init__(self, folder, capsys):
        self.folder = folder
        self._capsys = capsys
        self._report = folder / "last-report.json"

    def __call__(self, *arguments, mlflow=False):
        self._capsys.readouterr()
        line = self._arguments(arguments, mlflow)
        if "task=sync" in line:  # which may replace a database that an idle writer holds open
            writers.stop_idle()
        with writers.reusing():
            code = command(line)
        return self._ran(code, "".join(self._capsys.readouterr()))

    def spawn(self, *arguments, mlflow=False, **options):
        """Starts a real process. `wait` ends it."""
        line = [sys.executable, "-m", "evalkit", *self._arguments(arguments, mlflow)]
        return subprocess.Popen(
            line,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def wait(self, process):
        try:
            out, _ = process.communicate(timeout=240)
        finally:
            process.kill()
        return self._ran(process.returncode, out)

    def _arguments(self, arguments, mlflow):
        self._report.unlink(missing_ok=True)
        return [f"report.json={self._report}", f"mlflow.enabled={mlflow}", *map(str, arguments)]

    def _ran(self, code, out):
        report = json.loads(self._report.read_text("utf-8")) if self._report.exists() else None
        return Ran(code, out, report)
