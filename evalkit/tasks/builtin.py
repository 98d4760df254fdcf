"""The core's own tasks, offered through the hook that any plugin uses."""

from evalkit.gate.task import GateTask
from evalkit.parts.hooks import hookimpl
from evalkit.parts.task import Task
from evalkit.tasks.ask import Ask
from evalkit.tasks.calibrate.task import Calibrate
from evalkit.tasks.compare.task import Compare
from evalkit.tasks.doctor.task import Doctor
from evalkit.tasks.init.task import Init
from evalkit.tasks.install.task import Install, Rollback
from evalkit.tasks.list import List
from evalkit.tasks.probe.task import ProbeTask
from evalkit.tasks.rejudge import Rejudge
from evalkit.tasks.run import RunTask
from evalkit.tasks.sync.task import Sync
from evalkit.tasks.ui import Ui
from evalkit.tasks.verify import Verify


@hookimpl
def evalkit_tasks() -> list[type[Task]]:
    return [
        RunTask, GateTask, Compare, Rejudge, Calibrate, Install, Rollback, Ask, Init, Verify,
        ProbeTask, Doctor, List, Sync, Ui,
    ]  # fmt: skip
