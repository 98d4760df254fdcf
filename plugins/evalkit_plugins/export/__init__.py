"""Back into ADK: agent folders, eval configs and results that its own commands read."""
