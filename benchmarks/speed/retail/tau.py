"""tau-bench's retail domain, read from the folder that TAU_RETAIL names."""

import gzip
import json
import os
import runpy
from pathlib import Path
from typing import Any

FOLDER = Path(os.environ["TAU_RETAIL"])
TOOLS = runpy.run_path(str(FOLDER / "tools.py"))["TOOLS"]
POLICY = (FOLDER / "policy.md").read_text("utf-8")
_DATABASE = gzip.decompress((FOLDER / "db.json.gz").read_bytes())


def read_tasks() -> list[dict[str, Any]]:
    return json.loads((FOLDER / "tasks_test.json").read_bytes())


def read_database() -> dict[str, Any]:
    return json.loads(_DATABASE)
