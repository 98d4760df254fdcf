"""`loop=gepa`: reflective prompt evolution (Agrawal et al., 2025), by the gepa library."""

from typing import Annotated

from pydantic import Field, PositiveInt

from evalkit import BadInput, Ending, Loop, Study, Syllabus


class Gepa(Loop):
    """Evolves the instruction on minibatches of train, and chooses the winner on val."""

    name = "gepa"

    class Options(Loop.Options):
        budget: PositiveInt = 150
        minibatch: PositiveInt = 3
        seed: Annotated[int, Field(ge=0)] | None = None

    options: Options

    def plan(self, syllabus: Syllabus) -> str:
        budget, val, batch = self.options.budget, len(syllabus.val), self._minibatch(syllabus)
        dropped, kept = 2 * batch, 2 * batch + val
        if budget < val + kept:
            raise BadInput(
                f"loop.budget={budget} buys no proposal: the start takes {val} metric calls, "
                f"and a kept proposal {kept} more. Set loop.budget={val + kept} or higher."
            )
        fewest, most = (budget - val) // kept, (budget - val - kept) // dropped + 1
        about = fewest if fewest == most else f"{fewest} to {most}"
        return (
            f"A budget of {budget} metric calls buys about {about} proposal{'s' * (most > 1)}: "
            f"{val} go to the start, up to {dropped} to try a proposal, and {val} more to keep it. "
            "Attempts that can be reused stretch it further."
        )

    def bound_work(self, syllabus: Syllabus) -> tuple[int, int, int]:
        # A proposal takes one minibatch at least, where its parent's attempts can be reused.
        budget, val = self.options.budget, len(syllabus.val)
        return val, budget, (budget - 2 * val) // self._minibatch(syllabus)

    async def improve(self, study: Study) -> Ending:
        from evalkit_plugins.loops.gepa.search import Search

        seed = study.syllabus.seed if self.options.seed is None else self.options.seed
        return await Search(study, self.options.budget, self._minibatch(study.syllabus)).run(seed)

    def _minibatch(self, syllabus: Syllabus) -> int:
        return min(self.options.minibatch, len(syllabus.train))
