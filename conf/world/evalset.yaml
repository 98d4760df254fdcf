# @package _global_
# Your own ADK evalsets, or a table of prompts and references.
defaults:
  - override /judge: auto
  - override /agent: adk
  - _self_

fail_under: 1.0

world:
  kind: evalset
  path: null  # a file, a folder, or "'file:case1,case2'"
  train: null  # the cases that a loop learns on; null takes a share of `path`
  val: null  # the cases that choose a loop's winner; likewise
  test: null  # the sealed cases of the gate; likewise
  sheet: null  # the sheet to read in a workbook; null takes the one with cases
  criteria: null  # an ADK eval config; null reads test_config.json beside each evalset
  extra_train: null  # an evalset of further training cases, such as harvested ones
