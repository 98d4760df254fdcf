"""An ordinary ADK agent, which knows nothing of evalkit: it looks up and cancels orders."""

from google.adk.agents import Agent
from google.adk.tools import ToolContext

ORDERS = {
    "A100": {"item": "kettle", "status": "shipped"},
    "A101": {"item": "teapot", "status": "processing"},
    "A102": {"item": "mug", "status": "delivered"},
}
STOCK = {"kettle": 4, "teapot": 0, "mug": 25}


def get_order(order_id: str, tool_context: ToolContext) -> dict:
    """Looks up an order by its id, such as A100."""
    if order_id not in ORDERS:
        return {"error": f"There is no order {order_id}."}
    if order_id in tool_context.state.get("cancelled", []):
        return ORDERS[order_id] | {"status": "cancelled"}
    return ORDERS[order_id]


def cancel_order(order_id: str, tool_context: ToolContext) -> dict:
    """Cancels an order that is still being processed."""
    order = get_order(order_id, tool_context)
    if order.get("status") != "processing":
        return {"error": f"Order {order_id} cannot be cancelled."}
    tool_context.state["cancelled"] = [*tool_context.state.get("cancelled", []), order_id]
    return order | {"status": "cancelled"}


def check_stock(item: str) -> dict:
    """Says how many of an item are in stock. The item is a singular noun in lower case."""
    return {"item": item, "in_stock": STOCK.get(item, 0)}


root_agent = Agent(
    name="shop",
    model="gemini-3.8-flash",
    instruction=(
        "You answer the customers of a kitchenware shop, in one short sentence. "
        "Use the tools for anything about an order or the stock, and never guess."
    ),
    tools=[get_order, cancel_order, check_stock],
)
