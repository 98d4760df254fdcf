"""The gate: whether a new instruction ships, decided on cases that no loop has seen."""
