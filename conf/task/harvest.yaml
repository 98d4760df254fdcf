# @package _global_
# Judge production conversations, and add the failures to an evalset.
defaults:
  - override /source: file
  - _self_

task: harvest
harvest:
  out: harvest.evalset.json # made if it is missing; what it holds is kept
  app: null # judge only this app's conversations; null judges all
  replace_personal: true # e-mail addresses, phone, card and IBAN numbers
  limit: 10000 # the most cases that one harvest adds
  passing: 0 # also keep a sample of so many passing conversations, as a regression set
  passing_out: regression.evalset.json # their file, which is added to like `out`
