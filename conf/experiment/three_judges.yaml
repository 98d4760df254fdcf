# @package _global_
# One answer, three kinds of judge: word overlap, a checker and a model's rubric.
#   python -m evalkit experiment=three_judges
defaults:
  - override /world: dinner
  - override /judge: [comparator, checker, rubric]
  - _self_

cases: p1
