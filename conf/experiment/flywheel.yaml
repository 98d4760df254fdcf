# @package _global_
# An ADK Workflow rewrites the draft until one party eats, and the gate tries it on others.
#   python -m evalkit experiment=flywheel
defaults:
  - override /world: dinner
  - override /judge: checker
  - override /loop: workflow
  - _self_

instruction: draft
loop:
  cases: [p1]
