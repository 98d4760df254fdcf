"""The bundled loops."""

from evalkit.core.hooks import hookimpl
from evalkit.core.loop import Loop
from evalkit_plugins.loops.gepa import Gepa
from evalkit_plugins.loops.workflow import WorkflowLoop


@hookimpl
def evalkit_loops() -> list[type[Loop]]:
    return [Gepa, WorkflowLoop]
