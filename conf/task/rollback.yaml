# @package _global_
# Restore the instruction that the last install replaced.
task: rollback
