"""Follows docs/walkthrough.md, with a script on loopback for the model."""

import json
import os
import re
import subprocess

from support.command import ROOT
from support.server import Call

PAGE = ROOT / "docs/walkthrough.md"
LESSON = "Compare the price with 100 euros before any refund."

_EVALKIT = "python -m evalkit"


def serve_support(request):
    """As the agent, it ignores the cap on refunds until, as the coach, it adds `LESSON`."""
    if request.system.startswith("You improve"):
        text = json.loads(request.text)["instruction"]
        return f"<new_instruction>{text}\n{LESSON}</new_instruction>"
    order = next(iter(re.findall(r"\b[A-Z]\d+\b", request.text)), None)
    result = request.tool_result
    if result is None and order:
        return Call("find_order", {"order_id": order})
    if result is None:
        rude = "rude" in request.text
        return Call("email_manager", {"summary": "rude"}) if rude else "Which order?"
    damaged = re.search("broken|dented|torn|cracked", request.text)
    if result["name"] == "find_order" and damaged and "price" in result["response"]:
        if LESSON in request.system and result["response"]["price"] > 100:
            return Call("email_manager", {"summary": order})
        return Call("refund", {"order_id": order})
    return f"{order}: {result['response']}"


def follow(folder, evalkit):
    """Does what each block says, and returns the project's folder.

    `evalkit(folder, arguments)` gives a command's exit code and output.
    """
    shown = ""
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text("utf-8"), re.S | re.M):
        for line in block.splitlines():
            if kind == "text":
                assert line in " ".join(shown.split()), shown
            elif kind == "yaml":
                assert line in (folder / "evals/tools.yaml").read_text("utf-8")
            elif line.startswith("cd "):
                folder /= line.removeprefix("cd ")
            elif line.startswith(_EVALKIT):
                words = _shell(line.replace(_EVALKIT, r"printf '%s\0'"), folder).split("\0")[:-1]
                code, shown = evalkit(folder, words)
                assert code == int("# exits 1" in line), shown
            else:
                _shell(line, folder)
    assert not (folder / "backend.log").exists(), "a tool really ran"
    return folder


def _shell(line, folder):
    env = os.environ | {"EVALKIT": str(ROOT)}
    return subprocess.check_output(["bash", "-ec", line], cwd=folder, env=env, text=True)
