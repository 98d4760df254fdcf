"""The loop: teach by example, with no coach."""

import random
from collections.abc import Sequence

from pydantic import PositiveInt

from evalkit import BadInput, Case, Ending, Loop, Study, Syllabus

_NO_BRACES = str.maketrans("{}", "()")


class FewShot(Loop):
    """Append training examples to the instruction, those that the agent got wrong first."""

    name = "fewshot"
    coached = False

    class Options(Loop.Options):
        shots: PositiveInt = 8

    options: Options

    def plan(self, syllabus: Syllabus) -> str:
        if not _usable(syllabus.train):
            raise BadInput("loop=fewshot needs training cases of one turn, with a reference.")
        attempts = len(syllabus.train) + 2 * len(syllabus.val)
        return f"One proposal with up to {self.options.shots} examples: {attempts} attempts."

    async def improve(self, study: Study) -> Ending:
        syllabus = study.syllabus
        before = await study.examine(syllabus.start, syllabus.val)
        study.keep(before)

        practice = await study.examine(syllabus.start, syllabus.train)
        failed = {attempt.case.id for attempt in practice.failures}
        cases = _usable(syllabus.train)
        random.Random(syllabus.seed).shuffle(cases)
        cases.sort(key=lambda case: case.id not in failed)
        examples = "\n\n".join(map(_example, cases[: self.options.shots]))
        taught = {
            agent: f"{text}\n\nExamples:\n\n{examples}"
            for agent, text in syllabus.start.instructions.items()
        }

        candidate = study.propose(practice, taught)
        if candidate is None:
            return Ending(syllabus.start, "refused", "its one proposal was refused")
        after = await study.examine(candidate, syllabus.val)
        if after.score <= before.score:
            study.drop(after, "no better on val")
            return Ending(syllabus.start, "flat", "the examples did not help on val")
        study.keep(after)
        return Ending(candidate, "done", "it makes only one proposal")


def _usable(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if len(case.turns) == 1 and case.turns[0].reference]


def _example(case: Case) -> str:
    [turn] = case.turns
    # ADK would read a customer's {first_name} as a placeholder. It leaves a JSON object alone.
    return f"Message: {turn.user.translate(_NO_BRACES)}\nAnswer: {turn.reference}"
