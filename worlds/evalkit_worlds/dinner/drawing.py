"""The table as it was on the night: who ate, who did not, and where all could have."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape
from math import cos, radians, sin

from evalkit_worlds.dinner import rules
from evalkit_worlds.dinner.answer import Booking, Unreadable, read_booking
from evalkit_worlds.dinner.data import RESTAURANTS, Guest, clock

# Distances from the middle of the table.
_TABLE, _PLATE, _CHAIR, _NAME = 108, 89, 127, 166

_FED = '<circle class="shape" r="12"/><circle r="6.5" fill="currentColor"/>'
_HUNGRY = (
    '<circle class="shape" r="12" stroke-dasharray="3 3"/>'
    '<path class="shape" d="M-4-4l8 8m0-8l-8 8"/>'
)


def draw_table(party: Sequence[Guest], answer: str) -> str:
    try:
        return _drawn(tuple(party), read_booking(answer, RESTAURANTS))
    except Unreadable as error:
        return _drawn(tuple(party), str(error))


@lru_cache(maxsize=256)
def _drawn(party: tuple[Guest, ...], booking: Booking | str) -> str:
    """In place of a booking there may be the reason why the answer holds none."""
    hungry: dict[str, str] = {}
    reasons = []
    if isinstance(booking, Booking):
        room = RESTAURANTS[booking.restaurant]
        name, terms = room.name, f"{clock(booking.time)} · ★ {room.stars} · ${room.price}"
        for guest in party:
            if found := rules.hunger(guest, booking):
                hungry[guest.name] = found.rule
                reasons.append(found.reason)
    else:
        name, terms, reasons = "No booking", "", [booking]
        hungry = {guest.name: "no table" for guest in party}
    ate = f"{len(party) - len(hungry)} of {len(party)} ate"
    seats = (
        _seat(guest.name, hungry.get(guest.name), 360 * n / len(party))
        for n, guest in enumerate(party)
    )
    lines = "".join(f'<li><span class="bad">✕</span> {escape(why)}</li>' for why in reasons)
    return (
        '<div class="split"><svg viewBox="-212 -186 424 372" width="430" text-anchor="middle" '
        f'font-size="14" role="img" aria-label="{escape(name)}: {ate}">'
        f'<circle class="surface" r="{_TABLE}"/>'
        f'<text class="serif" y="-12" font-size="17">{escape(name)}</text>'
        f'<text class="muted" y="7" font-size="12">{terms}</text>'
        f'<text class="{"bad" if hungry else "good"}" y="29" font-weight="600">{ate}</text>'
        f"{''.join(seats)}</svg><div>"
        + (f"<h4>Who went hungry</h4><ul>{lines}</ul>" if lines else "")
        + f"<h4>Rooms that feed everyone</h4><ul>{_rooms(party)}</ul></div></div>"
    )


def _seat(name: str, broken_rule: str | None, degrees: float) -> str:
    across, down = sin(radians(degrees)), -cos(radians(degrees))
    plate = f"translate({_PLATE * across:.0f} {_PLATE * down:.0f})"
    # Names are wider than they are tall, so those at the sides stand further off.
    x, y = (_NAME + 12) * across, _NAME * down
    return (
        f'<g class="seat {"bad" if broken_rule else "good"}">'
        f'<path class="shape" transform="rotate({degrees:.0f}) translate(0 -{_CHAIR})" '
        'd="M-16 12v-12q0-12 12-12h8q12 0 12 12v12zM-10 12v-11q0-7 7-7h6q7 0 7 7v11"/>'
        f'<g transform="{plate}">{_HUNGRY if broken_rule else _FED}</g>'
        f'<text x="{x:.0f}" y="{y - 2:.0f}" font-weight="600">{escape(name)}</text>'
        f'<text x="{x:.0f}" y="{y + 13:.0f}" font-size="12">'
        f"{f'✕ {broken_rule}' if broken_rule else 'ate'}</text></g>"
    )


def _rooms(party: Sequence[Guest]) -> str:
    rooms = (
        f'<li><span class="good">✓</span> <b>{escape(name)}</b> <span class="muted">'
        f"★ {RESTAURANTS[name].stars} · book {clock(times[0])} to {clock(times[-1])}</span></li>"
        for name, times in rules.feasible(party).items()
    )
    return "".join(rooms) or "<li>There is none.</li>"
