"""The core's half of a loop. `parts/loop.py` holds what a loop's author sees of it."""
