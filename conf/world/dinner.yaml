# @package _global_
# Book one restaurant for a group chat, so that every guest gets to eat.
defaults:
  - override /judge: checker
  - _self_

world:
  kind: dinner
  generate: # the size of each split, not counting your own parties
    train: 8 # the 8 published parties, then generated ones
    val: 8 # likewise
    test: 60 # all generated
    seed: 0 # decides which parties are generated; the run's `seed` does not
  parties: null # a JSON or YAML list of your own, each with id, guests and optionally split
  extra_train: null # a file of harvested cases to add to `train`
