# @package _global_
# Open the MLflow UI on this store.
task: ui
