"""Whether the gate examined this project: its agent, and its cases and judges of today."""

from collections.abc import Iterator
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.phrases import listed
from evalkit.adk.agents.version import digest_file
from evalkit.config import compose
from evalkit.config.overrides import quoted
from evalkit.config.settings import Settings, keys_of
from evalkit.tasks.install.winner import Winner

_WHOLE_CONFIGS = {"experiment", "run"}
_AGAIN = "Run the gate again."


def object_to(winner: Winner, settings: Settings) -> Iterator[str]:
    """`settings` have the run's own paths, which the project's file may no longer name."""
    try:
        agents = _read_file(winner, settings, "agent")
        then, now = settings.agent.path, agents and agents.agent.path
        if then and now and Path(then).resolve() != Path(now).resolve():
            yield (
                f"the gate examined the agent at {then}, and this project's is at {now}. "
                "Run the gate in this project."
            )
        elif winner.cases:  # an earlier release kept none
            worlds = (e.world for e in (settings, _read_file(winner, settings, "world")) if e)
            found = (winner.cases.list_new(each.part(each.options)) for each in worlds)
            if new := next(filter(None, found), None):
                yield f"cases were added or changed since the gate: {listed(new, 5)}. {_AGAIN}"
            if edits := list(_list_judge_edits(winner, settings)):
                yield f"the judges have changed since the gate: {listed(edits, 5)}. {_AGAIN}"
    except BadInput as error:
        yield f"the cases may have changed since the gate, and cannot be read. {error}"


def _list_judge_edits(winner: Winner, settings: Settings) -> Iterator[str]:
    for key in ("judge", "audit"):
        now = _read_file(winner, settings, key)
        if now and now.model_dump(include={key}) != settings.model_dump(include={key}):
            yield f"`{key}` in {settings.project.path and settings.project.path.name}"
    # The agent's files have a check of their own, which allows for the install's edit.
    agents = {each.path for each in winner.version.on_disk.values()} if winner.version else ()
    for path, then in (winner.judges.on_disk if winner.judges else {}).items():
        # A cluster's worker had them in a place of its own.
        if path not in agents and path.exists() and digest_file(path) != then:
            yield path.name


def _read_file(winner: Winner, settings: Settings, section: str) -> Settings | None:
    """The project's own settings, if its file chose this section for the gate."""
    typed = {key.partition(".")[0] for key in keys_of(winner.run.manifest.overrides)}
    given = {key.partition(".")[0] for key in settings.given}
    is_chosen = "config" in typed and typed.isdisjoint({section, *_WHOLE_CONFIGS})
    if not (settings.project.path and is_chosen) or section in given:
        return None
    return compose.load([f"config={quoted(str(settings.project.path))}"], settings.config_dir)
