"""`task=gate`: whether `instruction` should replace `baseline`."""

from evalkit._util.errors import BadInput, Exit
from evalkit.config.settings import Settings
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.runner.execute import execute_run
from evalkit.runner.gate.gate import Gate
from evalkit.store.outcome import Outcome
from evalkit.tasks.run import run_name


async def perform(settings: Settings, agent: object = None) -> Outcome:
    if settings.loop:
        raise BadInput(
            f"Every loop ends with the gate. Drop task=gate, or loop={settings.loop.name}."
        )
    if not (settings.instruction or settings.baseline):
        raise BadInput("The gate needs a candidate. Set instruction= to a name or a file.")
    setup = RunContext.prepare(settings, agent=agent, gated=True)
    gate = Gate(setup)
    baseline, candidate = setup.instructions("baseline"), setup.instructions()

    async def work(run: Run) -> Exit:
        decision = await gate.decide(run, baseline, candidate)
        return Exit.worst([decision.code, Exit.DONE if decision.decision == "ship" else Exit.NO])

    identity = {"cases": gate.fingerprint, "baseline": baseline, "instruction": candidate}
    return await execute_run(setup, work, name=run_name(settings), identity=identity)
