"""The gate: whether a new instruction ships, decided on cases that no loop has seen."""

from evalkit.gate.decision import Decision
from evalkit.gate.keeper import Gate

__all__ = ["Decision", "Gate"]
