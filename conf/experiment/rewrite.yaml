# @package _global_
# GEPA rewrites the first draft from the checker's reasons, and the gate decides.
#   python -m evalkit experiment=rewrite
defaults:
  - override /world: dinner
  - override /judge: checker
  - override /loop: gepa
  - _self_

instruction: draft
