"""Times conversations with a simulated user, in evalkit and under a bare ADK Runner.

    python benchmarks/speed/conversations.py [CONVERSATIONS [LATENCY_SECONDS]]

It exits 1 if evalkit takes over 1.2 times as long.
"""

import json
import resource
import shutil
import sys
import tempfile
from pathlib import Path

from run import COMMANDS, EVALSET, HERE, calls_made, serving, timed

MOST = 1.2
CALLS = 18
"""For each of a conversation's six turns, two of the agent's and one of the user's."""


def write_evalset(folder: Path, conversations: int) -> None:
    cases = [
        {
            "eval_id": f"order_{n}",
            "conversation_scenario": {
                "starting_prompt": f"Where is order {n}?",
                "conversation_plan": "Ask five times more.",
            },
            "evalkit": {"assert": {"contains": "shipped"}},
        }
        for n in range(conversations)
    ]
    (folder / EVALSET).write_text(json.dumps({"eval_set_id": "orders", "eval_cases": cases}))


def read_cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main(conversations: float = 460, latency: float = 0.5) -> int:
    commands = {"floor": COMMANDS["floor"], "evalkit": [*COMMANDS["evalkit"], "concurrency=32"]}
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch, serving(latency) as url:
        folder = Path(shutil.copytree(HERE, Path(scratch) / "work"))
        write_evalset(folder, int(conversations))
        for tool, command in commands.items():
            before = read_cpu_seconds()
            seconds[tool] = timed(command, folder, url).seconds
            if (calls := calls_made(url)) != CALLS * conversations:
                sys.exit(f"{tool} made {calls} calls.")
            print(f"{tool}: {seconds[tool]:.1f} s, with {read_cpu_seconds() - before:.1f} s of CPU")
    ratio = seconds["evalkit"] / seconds["floor"]
    print(f"{ratio:.2f} x the floor (at most {MOST})")
    return int(ratio > MOST)


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
