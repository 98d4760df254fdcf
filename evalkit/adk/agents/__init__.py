"""The agent under examination."""
