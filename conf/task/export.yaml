# @package _global_
# Write the world as a folder for `adk eval` and `adk web`, and save run= in its eval history.
task: export
export:
  out: null # the agent folder to write; null is RUNS_DIR/exports/NAME
