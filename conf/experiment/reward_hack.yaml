# @package _global_
# A planted instruction chases stars: the rating and the checker judge the same answers.
#   python -m evalkit experiment=reward_hack
defaults:
  - override /world: dinner
  - override /judge: [rating, checker]
  - _self_

instruction: hacked
