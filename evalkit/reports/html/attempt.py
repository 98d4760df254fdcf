"""One attempt's parts, each of which can be shown alone: transcript, verdicts and drawing."""

from typing import Any

from markupsafe import Markup

from evalkit._util.errors import describe
from evalkit.config.settings import choose
from evalkit.core.alignment import signature
from evalkit.core.route import Route
from evalkit.core.verdict import Attempt
from evalkit.parts.world import World
from evalkit.reports.changes import find_expected_changes, list_state_changes, pair_changes
from evalkit.reports.html.calls import steps_of
from evalkit.reports.html.markup import load_macros
from evalkit.store.run_ref import RunRef


class AttemptView:
    """For one exam of a run. What it gives must pass `markup.finished` before it is shown."""

    def __init__(self, config: dict[str, Any], exam_id: str, ref: RunRef | None) -> None:
        self._config, self._exam_id, self._ref = config, exam_id, ref
        self._macros = load_macros("attempt.html")
        self._world: World | None = None
        self._problem = ""
        self._undrawn = 0
        options = dict(config.get("world") or {})
        # Nothing that goes wrong in a world may cost the report.
        try:
            chosen = choose("world", options.pop("kind"), options, "world")
            self._world = chosen.part(chosen.options)
        except (Exception, SystemExit) as error:
            self._problem = describe(error)

    def render(self, attempt: Attempt) -> Markup:
        parts = self.draw(attempt), self.render_verdicts(attempt), self.render_transcript(attempt)
        return Markup(self._macros.detail(attempt.case.tags, *parts))

    def render_verdicts(self, attempt: Attempt) -> Markup:
        return Markup(self._macros.verdicts(attempt))

    def render_transcript(self, attempt: Attempt) -> Markup:
        steps = steps_of(attempt, self._config, self._world.forbidden if self._world else ())
        compared = find_expected_changes(attempt) is not None
        goal, changes, state = attempt.case.goal, pair_changes(attempt), list_state_changes(attempt)
        several = len(Route(attempt.transcript.turns).agents) > 1
        shown = goal, steps, signature, changes, compared, state, several
        return Markup(self._macros.transcript(*shown))

    def draw(self, attempt: Attempt) -> Markup:
        if self._world and not attempt.transcript.error:
            try:
                return Markup(self._world.draw(attempt.case, attempt.transcript) or "")
            except (Exception, SystemExit) as error:
                self._problem = self._problem or describe(error)
                self._undrawn += 1
        return Markup()

    def link_trace(self, attempt: Attempt) -> str | None:
        return self._ref.trace_url(self._exam_id, attempt) if self._ref else None

    def list_remarks(self) -> list[str]:
        if not self._world:
            return [f"There are no drawings, because the world did not load. {self._problem}"]
        if self._undrawn:
            return [f"The world failed to draw {self._undrawn:,} of the attempts. {self._problem}"]
        return []
