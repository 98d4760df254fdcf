"""`task=gate`: whether `instruction` should replace `baseline`."""

from evalkit.conduct import conduct
from evalkit.config.settings import Settings
from evalkit.errors import BadInput, Exit
from evalkit.exam import Run
from evalkit.gate import Gate
from evalkit.outcome import Outcome
from evalkit.setup import Setup
from evalkit.tasks.run import run_name


async def perform(settings: Settings, agent: object = None) -> Outcome:
    if settings.loop:
        raise BadInput(
            f"Every loop ends with the gate. Drop task=gate, or loop={settings.loop.name}."
        )
    if not (settings.instruction or settings.baseline):
        raise BadInput("The gate needs a candidate. Set instruction= to a name or a file.")
    setup = Setup.prepare(settings, agent=agent, gated=True)
    gate = Gate(setup)
    baseline, candidate = setup.instructions("baseline"), setup.instructions()

    async def work(run: Run) -> Exit:
        decision = await gate.decide(run, baseline, candidate)
        return Exit.worst([decision.code, Exit.DONE if decision.decision == "ship" else Exit.NO])

    identity = {"cases": gate.fingerprint, "baseline": baseline, "instruction": candidate}
    return await conduct(setup, work, name=run_name(settings), identity=identity)
