# @package _global_
# Check the set-up, ending with one call to each model.
task: doctor
