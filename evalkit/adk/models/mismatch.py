"""Finds an agent that needs what its model lacks: a fault of the set-up, and never a score."""

import re

from google.adk.agents import LlmAgent

from evalkit._util.errors import BadInput
from evalkit.adk.models.adk_private import allows_built_in_tools, is_a
from evalkit.adk.models.endpoints import Endpoint

BUILT_IN_TOOLS = (
    "BuiltInCodeExecutor",
    "EnterpriseWebSearchTool",
    "GoogleMapsGroundingTool",
    "GoogleSearchTool",
    "UrlContextTool",
    "VertexAiSearchTool",
)

_LACKS = re.compile(
    r"does not support (tools|thinking|parameters)"  # Ollama and LiteLLM
    r"|tool choice requires --enable-auto-tool-choice"  # vLLM
    r"|tools param requires --jinja"  # llama.cpp
    r"|(function calling|code execution|json mode|developer instruction) is not enabled for"
    r"|(search grounding|search as tool|thinking( level)?) is not (supported|enabled)"
    r"|(retrieval|enterprise_web_search) parameter is (only|not) supported",  # Vertex only
    re.IGNORECASE,
)


def check_tools(agent: LlmAgent, endpoint: Endpoint) -> None:
    """Refuses a tool that runs inside Gemini, where another model would answer."""
    for tool in (*agent.tools, agent.code_executor):
        if not is_a(tool, *BUILT_IN_TOOLS):
            continue
        if is_a(tool, "VertexAiSearchTool") and vars(tool).get("bypass_multi_tools_limit"):
            continue  # beside other tools, ADK makes it a function that any model can call
        model = (endpoint.as_shipped and getattr(tool, "model", None)) or endpoint.llm.model
        # OpenAI's format has no place for such a tool, whatever the model is called.
        if endpoint.options.kind == "openai" or not allows_built_in_tools(model):
            raise BadInput(
                f"The agent {agent.name} uses {getattr(tool, 'name', type(tool).__name__)}, which "
                f"is built into Gemini, and {model} lacks it. Choose model=gemini, or give the "
                "agent a function tool in its place."
            )


def lacks_feature(message: str) -> bool:
    """Whether a provider's refusal says that the model cannot do what the set-up asks of it."""
    return bool(_LACKS.search(message))
