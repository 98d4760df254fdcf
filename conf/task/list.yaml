# @package _global_
# Show what is installed and where it came from.
task: list
