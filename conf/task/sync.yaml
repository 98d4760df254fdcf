# @package _global_
# Upload run= to MLflow, or every run that is not there yet.
task: sync
