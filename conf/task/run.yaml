# @package _global_
# Examine the agent, or run a loop on it.
task: run
