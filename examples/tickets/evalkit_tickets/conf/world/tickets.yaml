# @package _global_
# Route support tickets to one of four labels.
defaults:
  - override /judge: label
  - _self_

world:
  kind: tickets
  extra_train: null # a file of harvested cases to add to `train`
