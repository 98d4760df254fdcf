# @package _global_
# Look at your agent, and write an evalkit.yaml and a stub file for it.
defaults:
  - override /world: evalset
  - _self_

task: init
