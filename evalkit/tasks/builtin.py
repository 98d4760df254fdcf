"""The core's own tasks, offered through the hook that any plugin uses."""

from evalkit.core.hooks import hookimpl
from evalkit.core.task import Task
from evalkit.tasks.ask import Ask
from evalkit.tasks.calibration.task import Calibrate
from evalkit.tasks.comparison.task import Compare
from evalkit.tasks.doctor import Doctor
from evalkit.tasks.gate_task import GateTask
from evalkit.tasks.initialising.task import Init
from evalkit.tasks.installation.task import Install, Rollback
from evalkit.tasks.list import List
from evalkit.tasks.mlflow_task import Sync, Ui
from evalkit.tasks.rejudge import Rejudge
from evalkit.tasks.run import RunTask
from evalkit.tasks.verify import Verify


@hookimpl
def evalkit_tasks() -> list[type[Task]]:
    return [
        RunTask, GateTask, Compare, Rejudge, Calibrate, Install, Rollback, Ask, Init, Verify,
        Doctor, List, Sync, Ui,
    ]  # fmt: skip
