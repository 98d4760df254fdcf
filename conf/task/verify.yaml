# @package _global_
# Check a world's cases, with no call to a model.
task: verify
