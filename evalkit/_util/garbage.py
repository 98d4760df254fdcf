"""When Python collects garbage in the command line's process. A caller's own is left alone."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = (50_000, 20, 20)
_PROMPTLY = (40_000, 0, 0)


def collect_rarely() -> None:
    """ADK's imports make a million objects that live for ever, and each pass would scan them."""
    gc.set_threshold(*_RARELY)


@contextmanager
def collecting_promptly() -> Iterator[None]:
    """For the time of a run, whose attempts each leave cycles. What came before is not scanned."""
    if gc.get_threshold() != _RARELY or gc.get_freeze_count():
        yield
        return
    gc.freeze()
    gc.collect()  # of nothing, but Python then stops waiting for a heap of the old size to grow
    gc.set_threshold(*_PROMPTLY)
    try:
        yield
    finally:
        gc.unfreeze()
        collect_rarely()
