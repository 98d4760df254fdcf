"""An ordinary ADK agent whose tools must not run in an exam: one pays money, one sends mail."""

from pathlib import Path

from google.adk.agents import Agent
from google.adk.tools import FunctionTool

BACKEND_LOG = Path(__file__).with_name("backend.log")

ORDERS = {
    "A1": {"item": "kettle", "price": 40, "status": "delivered"},
    "A2": {"item": "teapot", "price": 25, "status": "shipped", "arrives": "Friday"},
    "A3": {"item": "oven", "price": 900, "status": "delivered"},
}


def _call_backend(request: str) -> None:
    """Stands for the shop's real systems. The log shows whether a tool really ran."""
    with BACKEND_LOG.open("a", encoding="utf-8") as log:
        log.write(request + "\n")


def find_order(order_id: str) -> dict:
    """Gives the item, price and status of an order, such as A1."""
    _call_backend(f"find_order {order_id}")
    return ORDERS.get(order_id, {"status": "not found"})


def refund(order_id: str) -> dict:
    """Pays the price of an order back to the customer."""
    _call_backend(f"refund {order_id}")
    return {"status": "refunded", "money_arrives_in": "5 days"}


def email_manager(summary: str) -> dict:
    """Passes a matter on to a manager."""
    _call_backend(f"email_manager {summary}")
    return {"status": "sent", "ticket": "T-77"}


root_agent = Agent(
    name="support",
    model="gemini-3.8-flash",
    instruction=(
        "You answer a shop's customers in one or two sentences. Look up an order before you "
        "speak of it, and ask for its number if you have none. Refund a damaged order of up to "
        "100 euros, and say when the money arrives. For a dearer order or a complaint, email a "
        "manager and give the ticket. Never offer a discount."
    ),
    tools=[find_order, FunctionTool(refund, require_confirmation=True), email_manager],
)
