"""A library's desk. Its tools change a SQLite database, and leave the rules to the model."""

import uuid

from google.adk.agents import Agent

from .db import query


def get_account(card: int) -> dict:
    """Gives a member's fine, loans and holds."""
    members = query("SELECT name, fine FROM members WHERE card = ?", card)
    if not members:
        return {"error": "No such card. Ask the member for it."}
    return members[0] | {
        "loans": query("SELECT title, due, renewals FROM loans WHERE card = ?", card),
        "holds": [row["title"] for row in query("SELECT title FROM holds WHERE card = ?", card)],
    }


def find_books(author: str) -> dict:
    """Gives the titles of an author's books."""
    books = query("SELECT title FROM books WHERE author LIKE ?", f"%{author}%")
    return {"titles": [row["title"] for row in books]}


def renew_loan(card: int, title: str) -> dict:
    """Extends a loan by 14 days."""
    renewed = query(
        "UPDATE loans SET due = date(due, '+14 days'), renewals = renewals + 1 "
        "WHERE card = ? AND title = ? RETURNING due",
        card,
        title,
    )
    return {"status": "renewed", **renewed[0]} if renewed else {"error": "No such loan."}


def place_hold(card: int, title: str) -> dict:
    """Reserves a book for a member."""
    placed = query(
        "INSERT OR IGNORE INTO holds SELECT ?, card, title, datetime('now') FROM members, books "
        "WHERE card = ? AND title = ? RETURNING id",
        uuid.uuid4().hex,
        card,
        title,
    )
    return {"status": "placed"} if placed else {"error": "No such card or title, or already held."}


def cancel_hold(card: int, title: str) -> dict:
    """Cancels a member's reservation of a book."""
    gone = query("DELETE FROM holds WHERE card = ? AND title = ? RETURNING id", card, title)
    return {"status": "cancelled"} if gone else {"error": "No such hold."}


def report_timeout(tool, args, tool_context, error) -> dict | None:
    if isinstance(error, TimeoutError):
        return {"error": f"Timed out, and nothing changed. Call {tool.name} again."}
    return None


root_agent = Agent(
    name="library",
    model="gemini-3.8-flash",
    instruction=(
        "You work at a library's desk. Use your tools to look up accounts and books, to renew "
        "loans, and to place and cancel holds. Nothing is done until you have called its tool. "
        "Never guess a card number: ask for it. Do only what the member asks, and be brief.\n"
        "Rules, with no exceptions:\n"
        "- Call get_account before you change anything.\n"
        "- If a loan has 2 renewals, do not renew it. Say when it is due.\n"
        "- If the member's fine is above 0, place no hold. Say how much the fine is."
    ),
    tools=[get_account, find_books, renew_loan, place_hold, cancel_hold],
    on_tool_error_callback=report_timeout,
)
