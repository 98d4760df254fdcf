"""An agent whose model does as the message says: `lookup {"order": 1}` calls that tool."""

import asyncio
import json
import os
from pathlib import Path

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.tools import AgentTool, FunctionTool, ToolContext
from google.genai import errors, types

USAGE = types.GenerateContentResponseUsageMetadata(prompt_token_count=7, candidates_token_count=3)


class Obedient(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        last = llm_request.contents[-1].parts[-1]
        name, _, arguments = (last.text or "").partition(" ")
        if last.function_response:
            part = types.Part(text=f"Result: {json.dumps(last.function_response.response)}")
        elif name in llm_request.tools_dict:
            part = types.Part.from_function_call(name=name, args=json.loads(arguments or "{}"))
        elif name == "overload":
            raise errors.ServerError(503, {"error": {"status": "UNAVAILABLE", "message": "Busy."}})
        elif name == "block":
            yield LlmResponse(error_code="SAFETY")
            return
        else:
            part = types.Part(text=f"{self.model} has heard {len(llm_request.contents)}.")
        yield LlmResponse(content=types.ModelContent([part]), usage_metadata=USAGE)


def lookup(order: int, tool_context: ToolContext):
    """Finds an order."""
    tool_context.state["last"] = order
    return {"order": order, "tier": tool_context.state.get("tier", "none")}


def refund(order: int):
    """Pays an order back."""
    return {"refunded": order}


def cancel(order: int):
    """Cancels an order, once the user has agreed."""
    return {"cancelled": order}


def explode():
    """Has a bug."""
    raise KeyError("day")


async def ship(order: int):
    """Writes the order down, and waits while a file named `hold` is there."""
    folder = Path(os.environ["DESK_FOLDER"])
    with (folder / "shipped").open("a") as shipped:
        shipped.write(f"{order}\n")
    while order > 1 and (folder / "hold").exists():
        await asyncio.sleep(0.05)
    return {"shipped": order}


clerk = LlmAgent(name="clerk", model=Obedient(model="clerk"), instruction="Pay.", tools=[refund])
root_agent = LlmAgent(
    name="desk",
    model=Obedient(model="desk"),
    instruction="Help with orders.",
    tools=[
        *(lookup, refund, explode, ship, AgentTool(clerk)),
        FunctionTool(cancel, require_confirmation=True),
    ],
    sub_agents=[LlmAgent(name="expert", model=Obedient(model="expert"), instruction="Advise.")],
)
