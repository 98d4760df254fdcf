"""The ways in: the command line, sweeps, `evaluate` and pytest."""
