# @package _global_
# Check the set-up, ending with one call to the model.
task: doctor
