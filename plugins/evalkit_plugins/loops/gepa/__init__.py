"""`loop=gepa`: reflective prompt evolution (Agrawal et al., 2025), by the gepa library."""

from typing import Annotated

from pydantic import Field, PositiveInt

from evalkit import BadInput, Ending, Loop, Study, Syllabus
from evalkit_plugins.loops.gepa.schedule import Schedule, make_schedule


class Gepa(Loop):
    """Evolves the instruction on minibatches of train, and chooses the winner on val."""

    name = "gepa"

    class Options(Loop.Options):
        budget: PositiveInt = 150
        minibatch: PositiveInt | None = None
        seed: Annotated[int, Field(ge=0)] | None = None

    options: Options

    def plan(self, syllabus: Syllabus) -> str:
        schedule = self._schedule(syllabus)
        budget, val = schedule.budget, schedule.val
        dropped, kept = 2 * schedule.minibatch, 2 * schedule.minibatch + val
        if budget < schedule.least_budget:
            pruning = f", and loop.prune_budget is {schedule.reserve}" * bool(schedule.reserve)
            raise BadInput(
                f"loop.budget={budget} buys no proposal: the start takes {val} attempts, "
                f"and a kept proposal {kept} more{pruning}. "
                f"Set loop.budget={schedule.least_budget} or higher."
            )
        left = budget - schedule.reserve - val
        fewest, most = left // kept, (left - kept) // dropped + 1
        about = fewest if fewest == most else f"{fewest} to {most}"
        sampled = f" The winner is chosen on {val} of the {len(syllabus.val)} cases of val."
        return (
            f"A budget of {budget} attempts buys about {about} proposal{'s' * (most > 1)}: "
            f"{val} go to the start, up to {dropped} to try a proposal, and {val} more to keep it. "
            "Attempts that can be reused stretch it further. "
            f"Once there is a winner, {schedule.reserve} are set aside to prune it."
        ) + sampled * (val < len(syllabus.val))

    def bound_work(self, syllabus: Syllabus) -> tuple[int, int, int]:
        # A proposal takes one minibatch at least, where its parent's attempts can be reused.
        schedule = self._schedule(syllabus)
        budget, val = schedule.budget, schedule.val
        return val, budget, (budget - 2 * val) // schedule.minibatch

    async def improve(self, study: Study) -> Ending:
        from evalkit_plugins.loops.gepa.search import Search

        seed = study.syllabus.seed if self.options.seed is None else self.options.seed
        return await Search(study, self._schedule(study.syllabus), seed).run()

    def _schedule(self, syllabus: Syllabus) -> Schedule:
        options = self.options
        return make_schedule(syllabus, options.budget, options.minibatch, options.prune_budget)
