# @package _global_
# Draft cases from the agent's instruction, its tools and the cases that you have.
defaults:
  - override /world: evalset
  - _self_

task: generate
generate:
  out: drafts.csv # a new file: .csv for a table, .json for an evalset
  count: 20 # half ordinary, three tenths edge, a fifth out of scope; with run=, all for its gaps
  batch: 5 # drafts to ask for in one call
  brief_chars: 12000 # the most that the model is shown of the instructions and tools
  record_chars: 3000 # and of the backend's and the stubs' records; 0 shows none
  goals: null # true drafts goals for conversations; null does if most of your cases are such
