# @package _global_
# Make the winner of `run` the live instruction, if its gate said ship.
task: install
