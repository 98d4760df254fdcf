# @package _global_
# A French bank's support agent, judged by what it does with its tools.
defaults:
  - override /judge:
      - trajectory
      - checker
  - _self_

world:
  kind: bank
  extra_train: null  # an EvalSet file, such as a harvest, whose cases join `train`
