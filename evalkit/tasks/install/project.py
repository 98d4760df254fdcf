"""Whether the gate examined this project: its agent, and its cases as they are today."""

from collections.abc import Iterator
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.phrases import listed
from evalkit.config import compose
from evalkit.config.overrides import quoted
from evalkit.config.settings import Settings, keys_of
from evalkit.tasks.install.winner import Winner

_WHOLE_CONFIGS = {"experiment", "run"}


def object_to(winner: Winner, settings: Settings) -> Iterator[str]:
    """`settings` have the run's own paths, which the project's file may no longer name."""
    try:
        agents, worlds = (_read_file(winner, settings, key) for key in ("agent", "world"))
        then, now = settings.agent.path, agents and agents.agent.path
        if then and now and Path(then).resolve() != Path(now).resolve():
            yield (
                f"the gate examined the agent at {then}, and this project's is at {now}. "
                "Run the gate in this project."
            )
        elif winner.cases:  # an earlier release kept none
            parts = (each.world for each in (settings, worlds) if each)
            found = (winner.cases.list_new(each.part(each.options)) for each in parts)
            if new := next(filter(None, found), None):
                yield (
                    f"the gate did not examine {listed(new, 5)} as the cases are now, and would "
                    "today. Run the gate again."
                )
    except BadInput as error:
        yield f"the cases may have changed since the gate, and cannot be read. {error}"


def _read_file(winner: Winner, settings: Settings, section: str) -> Settings | None:
    """The project's own settings, if its file chose this section for the gate."""
    typed = {key.partition(".")[0] for key in keys_of(winner.run.manifest.overrides)}
    given = {key.partition(".")[0] for key in settings.given}
    is_chosen = "config" in typed and typed.isdisjoint({section, *_WHOLE_CONFIGS})
    if not (settings.project.path and is_chosen) or section in given:
        return None
    return compose.load([f"config={quoted(str(settings.project.path))}"], settings.config_dir)
