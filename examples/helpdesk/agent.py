"""A front desk that hands each request to a specialist. The instructions are first drafts."""

from google.adk.agents import Agent

INVOICES = {f"INV-{n}": 20 + n % 7 * 5 for n in range(201, 221)}
SERVICES = {"email": "up", "vpn": "down", "wiki": "up", "chat": "slow", "calendar": "up"}


def get_invoice(invoice_id: str) -> dict:
    """Looks up an invoice by its id, such as INV-201."""
    if invoice_id not in INVOICES:
        return {"error": f"There is no invoice {invoice_id}."}
    return {"invoice_id": invoice_id, "euros": INVOICES[invoice_id]}


def request_refund(invoice_id: str) -> dict:
    """Asks the accounts team to refund an invoice."""
    invoice = get_invoice(invoice_id)
    return invoice if "error" in invoice else invoice | {"refund": "requested"}


def service_status(service: str) -> dict:
    """Says whether a service is up: email, vpn, wiki, chat or calendar."""
    return {"service": service, "status": SERVICES.get(service, "unknown")}


def reset_password(username: str) -> dict:
    """Sends a user a link with which to choose a new password."""
    return {"username": username, "link": "sent"}


billing = Agent(
    name="billing",
    description="Handles invoices and refunds.",
    instruction="You answer questions about billing.",
    tools=[get_invoice, request_refund],
)

technical = Agent(
    name="technical",
    description="Handles outages and passwords.",
    instruction="You answer technical questions.",
    tools=[service_status, reset_password],
)

root_agent = Agent(
    name="helpdesk",
    model="gemini-3.8-flash",
    instruction="You are the front desk. Transfer each request to the specialist for it.",
    sub_agents=[billing, technical],
)
