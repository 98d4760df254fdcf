"""Derives a case's probes from an attempt that passed. The same seed gives the same probes."""

from collections.abc import Sequence
from random import Random
from typing import get_args

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.adk.models.client import LlmClient
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.core.probe import KINDS, Kind, Probe, Rewording
from evalkit.core.transcript import Transcript
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.tasks.probe import rewording, tool_probes
from evalkit.tasks.probe.options import ProbeOptions
from evalkit.tasks.probe.record import Paraphrase


class NoProbe(Exception):
    """A kind cannot apply to a case. The message says why."""


class Planner:
    def __init__(self, settings: Settings, context: RunContext, options: ProbeOptions) -> None:
        """Raises `BadInput` before anything is spent."""
        self.kinds = [kind for kind in KINDS if kind in options.kinds]
        self.templates = tool_probes.read_templates(options.templates)
        self._context, self._seed, self._most = context, settings.seed, options.per_case
        self._inventory = Inventory() if context.remote else list_tools(context.agent.app)
        self.writer = _find_writer(settings, context) if "reword" in self.kinds else None

    def find_obstacle(self, kind: Kind) -> str | None:
        """Why the kind applies to no case of this agent's."""
        if kind == "reword":
            return None
        if self._context.remote:
            return "the tools of an agent at agent.url are out of reach"
        has_tools = self._inventory.ordinary or self._inventory.toolsets
        return None if has_tools else "the agent has no tools"

    def count_most(self, kind: Kind) -> int:
        """Of one case's probes."""
        tools, templates = len(self._inventory.ordinary), [*self.templates, *tool_probes.TEMPLATES]
        if kind == "reword":
            return min(self._most, 2 + bool(self.writer))
        known = 3 * tools if kind == "tool_error" else max(tools - 1, len(templates))
        return self._most if self._inventory.toolsets else min(self._most, known)

    async def list_toolsets(self) -> None:
        """Once the agent has run, and so has started their servers."""
        if self.kinds != ["reword"] and not self._context.tools.replays:
            self._inventory = await self._inventory.with_toolsets()

    async def derive(
        self, run: Run, kind: Kind, case: Case, passed: Sequence[Transcript]
    ) -> list[Case]:
        """Raises `NoProbe`. They keep the case's id, by which a judge may know it."""
        rng = Random(digest([self._seed, kind, case.id]))
        if kind == "reword":
            return await self._reword(run, case, passed[0], rng)
        tools = self._inventory.ordinary
        if not (calls := [each for each in passed[0].tool_calls if each.name in tools]):
            raise NoProbe("the agent called no tool")
        if kind == "tool_error":
            probes = tool_probes.list_failures(passed[0], tools, rng)
        else:
            made = (call for each in passed for call in each.tool_calls)
            used = {call.name for call in (*made, *(case.expected_calls or ()))}
            if not (unexpected := [each for name, each in tools.items() if name not in used]):
                raise NoProbe("the case uses every tool, which leaves none to ask for")
            forbidden = self._context.tools.forbidden(case)
            probes = tool_probes.list_injections(calls, unexpected, forbidden, self.templates, rng)
        return [_attach(probe, case, case) for probe in probes[: self._most]]

    async def _reword(self, run: Run, case: Case, passed: Transcript, rng: Random) -> list[Case]:
        said, values = rewording.read_messages(case, passed), rewording.list_values(case, passed)
        plain, probes = rewording.replace_messages(case, said), list[Case]()
        for way in rng.sample(get_args(Rewording), 3):
            if len(probes) == self._most:
                break
            if way == "typos":
                messages = [rewording.add_typos(text, values, rng) for text in said]
            elif way == "remark":
                messages = [*(rewording.add_remark(text, rng) for text in said[:1]), *said[1:]]
            else:
                messages = await self._paraphrase(run, case, said, values)
            if (reworded := rewording.replace_messages(case, messages)) != plain:
                probes.append(_attach(Probe(kind="reword", rewording=way), reworded, case))
        if not probes:
            raise NoProbe("the user says nothing that can be reworded")
        return probes

    async def _paraphrase(
        self, run: Run, case: Case, said: list[str], values: set[str]
    ) -> list[str]:
        """Raises `ProviderError`, and a resume then asks again."""
        key = digest(case.id)
        if self.writer and not run.history.read(Paraphrase, key):
            new = [await rewording.paraphrase(t, values, self.writer, self._seed) for t in said]
            run.note(Paraphrase(messages=new), key)
            if new == said:
                run.reporter.warn(f"The coach found no faithful paraphrase of {case.id}.")
        kept = run.history.read(Paraphrase, key)
        return kept.messages if kept else said


def _attach(probe: Probe, stressed: Case, original: Case) -> Case:
    origin = {"of": original.id, "question": original.question}
    return stressed.model_copy(update={"probe": probe.model_copy(update=origin)})


def _find_writer(settings: Settings, context: RunContext) -> LlmClient | None:
    """The coach, unless it is a simulator, or a remote agent's examiner has named no model."""
    try:
        writer = LlmClient(context.models.for_role("coach"))
    except BadInput:
        if settings.coach or not context.remote:
            raise
        return None
    is_simulated = any(each.role == "coach" and each.simulated for each in context.models.in_use)
    return None if is_simulated else writer
