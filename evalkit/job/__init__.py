"""From a command's settings to a run: what every task builds on."""
