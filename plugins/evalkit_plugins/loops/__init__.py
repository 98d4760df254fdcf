"""The bundled loops."""

from evalkit import Loop, hookimpl
from evalkit_plugins.loops.gepa import Gepa
from evalkit_plugins.loops.workflow import WorkflowLoop


@hookimpl
def evalkit_loops() -> list[type[Loop]]:
    return [Gepa, WorkflowLoop]
