# @package _global_
# Decide on the sealed test split whether `instruction` should replace `baseline`.
task: gate
