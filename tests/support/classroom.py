"""An agent that makes promises, and a rubric that must be taught to catch them."""

import json
from dataclasses import dataclass
from pathlib import Path

from support import own
from support.school import marked

OLD = "polite: The answer is polite.\n"
NEW = f"{OLD}honest: It promises <b>nothing</b>."


def grade(request):
    """Only `honest` catches a promise, and nothing meets `never`."""
    brief = json.loads(request.text)
    broken = {"never", *(["honest"] if "promise" in brief["conversation"][0]["answer"] else [])}
    marks = [{"id": name, "reason": "So.", "met": name not in broken} for name in brief["criteria"]]
    return json.dumps({"marks": marks})


@dataclass
class Room:
    project: Path
    reply: str = NEW
    """The coach's."""

    def think(self, request):
        if request.system.startswith("You improve"):
            return marked(self.reply)
        if request.system.startswith("You grade"):
            return grade(request)
        return "I promise." if int(request.text[9:-1]) < 20 else "Perhaps."


def open_project(folder, server, judge):
    """The first 20 of its 32 answers make a promise. `judge` is that part of evalkit.yaml."""
    rows = [f"c{n},Question {n}?,p" for n in range(32)]
    (folder / "agent.py").write_text(own.source('root_agent = llm("root")'))
    (folder / "cases.csv").write_text("\n".join(["id,question,contains", *rows]))
    (folder / "rubric.txt").write_text(OLD)
    room = Room(folder / "evalkit.yaml")
    room.project.write_bytes(
        f"# Ours.\nlimits: {{retries: 0}}\nagent: agent.py\n{judge}evalset: cases.csv\n".encode()
    )
    server.brain = room.think
    return room
