"""The core's half of a loop. `evalkit.loop` holds what a loop's author sees of it."""
