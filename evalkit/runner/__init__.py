"""Runs and judges attempts, and records them. It prints nothing."""
