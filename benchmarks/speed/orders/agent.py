import os
import time

from google.adk.agents import LlmAgent

TOOL_SECONDS = float(os.environ.get("TOOL_SECONDS", "0"))


def order_status(order_id: str) -> dict[str, str]:
    """Looks up an order."""
    if TOOL_SECONDS:
        time.sleep(TOOL_SECONDS)
    return {"order_id": order_id, "status": "shipped"}


root_agent = LlmAgent(
    name="orders",
    model="gemini-2.5-flash",
    instruction="Look the order up, then answer.",
    tools=[order_status],
)
