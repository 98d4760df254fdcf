# Append training examples to the instruction, those that the agent got wrong first.
kind: fewshot
shots: 8 # the most examples to append
prune_budget: null # attempts for pruning the winner; null is twice train and val, 100 at least
agents: null # whose instructions get them; null is the root agent
cases: null # the cases to draw them from; null is `train`
brief_chars: 8000 # of a coach's brief, which this loop never writes
advice: null # for a coach, which this loop never asks
keep: null # passages that the result must hold word for word
tools: null # tools whose descriptions get the examples too
