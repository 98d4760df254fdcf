"""The copy of an app that is examined: other instructions, and every model a `ManagedLlm`."""

from functools import partial
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.workflow import BaseNode

from evalkit._util.errors import BadInput, Exit, Halt
from evalkit.adk.agents import adk_private, recorder, tree, unstubbable
from evalkit.adk.agents.texts import describe_agents, plan_rewrite
from evalkit.adk.agents.toolsets import SharedToolset
from evalkit.adk.models import attempt_context
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.models.managed import is_managed
from evalkit.adk.models.mismatch import check_tools
from evalkit.adk.tools.cache import ToolCache
from evalkit.store.records import Instructions


def instrument(app: App, models: ModelAccess, wanted: Instructions, cache: ToolCache | None) -> App:
    """`wanted` are the texts to use in place of the agents' own."""
    rewrite = plan_rewrite(app, wanted)
    parts = tree.parts(app.root_agent)
    has_inner = any(_runs_code(part) or isinstance(part, AgentTool) for part in parts)

    def change(agent: LlmAgent, nests: bool = has_inner) -> dict[str, Any]:
        if is_managed(agent.model):  # instrumented already: the parent of a dynamic agent
            return {}
        model = tree.own_model(agent)
        if not is_managed(model):
            managed = models.for_agent(agent.name, model)
            check_tools(agent, managed.endpoint)
            model = managed.as_original()
        fields: dict[str, Any] = {
            "model": model,
            "tools": [
                SharedToolset(tool, agent.name, n, cache) if isinstance(tool, BaseToolset) else tool
                for n, tool in enumerate(agent.tools)
            ],
        }
        if unstubbable.executes_code(agent):
            fields["code_executor"] = unstubbable.guard_executor(agent)
        if nests:
            before, after = agent.before_tool_callback, agent.after_tool_callback
            fields["before_tool_callback"] = [recorder.record_nested_call, *_listed(before)]
            fields["after_tool_callback"] = [recorder.record_nested_result, *_listed(after)]
        fields |= rewrite(agent)
        own = _listed(fields.get("before_model_callback", agent.before_model_callback))
        return fields | {"before_model_callback": [*own, unstubbable.check_request]}

    root = _copy(app.root_agent, change)
    describe_agents(root, wanted)
    compaction = app.events_compaction_config  # ADK writes the agent's model into it
    copy = {
        "root_agent": root,
        "plugins": [_DynamicAgents(partial(change, nests=True)), *app.plugins],
        "events_compaction_config": compaction and compaction.model_copy(),
    }
    return App(**{name: getattr(app, name) for name in App.model_fields} | copy)


def _copy(root: Any, change: tree.Change) -> Any:
    twin = tree.copied(root, change)
    for remote in filter(_is_unguarded, tree.parts(twin)):
        own = _listed(remote.before_agent_callback)
        remote.before_agent_callback = [*own, unstubbable.check_remote]
    return twin


def _is_unguarded(part: Any) -> bool:
    guard = unstubbable.check_remote
    return unstubbable.is_remote(part) and guard not in _listed(part.before_agent_callback)


class _DynamicAgents(BasePlugin):
    """Instruments agents that no walk can find: a node, a tool or a toolset may start them."""

    def __init__(self, change: tree.Change) -> None:
        super().__init__(name="evalkit")
        self._change = change

    async def before_agent_callback(
        self, *, agent: BaseAgent, callback_context: CallbackContext
    ) -> None:
        if _is_unguarded(agent):
            unstubbable.check_remote(callback_context)
        if isinstance(agent, LlmAgent) and not is_managed(agent.model):
            try:
                adk_private.replace_agent(callback_context, _copy(agent, self._change))
            except BadInput as error:  # its model could not be checked earlier
                attempt_context.current().failure = Halt(str(error), Exit.BAD_INPUT)
                raise


def _runs_code(part: object) -> bool:
    """Whether a part of the tree may start agents of its own choosing."""
    if isinstance(part, BaseAgent):
        return not type(part).__module__.startswith("google.adk.")
    return isinstance(part, BaseNode)


def _listed(callbacks: Any) -> list[Any]:
    return callbacks if isinstance(callbacks, list) else [callbacks] if callbacks else []
