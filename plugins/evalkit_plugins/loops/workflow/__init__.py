"""`loop=workflow`: the loop as an ADK `Workflow` with a back edge."""

from pydantic import PositiveInt

from evalkit import BadInput, Ending, Loop, Study, Syllabus


class WorkflowLoop(Loop):
    """Rewrites the instruction round by round in an ADK Workflow, until its cases pass."""

    name = "workflow"

    class Options(Loop.Options):
        max_rounds: PositiveInt = 4
        max_chars: PositiveInt | None = None

    options: Options

    def plan(self, syllabus: Syllabus) -> str:
        rounds, limit, cases = self.options.max_rounds, self.options.max_chars, len(syllabus.train)
        for agent, text in syllabus.start.instructions.items():
            if limit and len(text) > limit:
                raise BadInput(
                    f"The instruction of {agent} already has {len(text)} characters, so "
                    f"loop.max_chars={limit} would refuse every rewrite that keeps it. Raise it."
                )
        return (
            f"At most {rounds * cases} attempts: {cases} a round for {rounds}, "
            "with a rewrite before each round but the first."
        )

    def bound_work(self, syllabus: Syllabus) -> tuple[int, int, int]:
        rounds, cases = self.options.max_rounds, len(syllabus.train)
        return cases, rounds * cases, rounds - 1

    async def improve(self, study: Study) -> Ending:
        from evalkit_plugins.loops.workflow.graph import Rounds

        return await Rounds(study, self.options.max_rounds, self.options.max_chars).run()
