# Evolve the instruction with GEPA on minibatches of train, and choose the winner on val.
kind: gepa
budget: 150 # metric calls, each one attempt by the agent; never overshot; the gate's come on top
prune_budget: null # the part of the budget that is set aside for pruning the winner; null is a fifth
minibatch: null # train cases for each proposal; null sizes it by the budget, and races on val
seed: null # for the choice of parents and minibatches; null is the run's `seed`
agents: null # the texts to rewrite together; auto chooses them by the failures; null is the root's
cases: null # learn from these cases of train or val; null is all of train
brief_chars: 8000 # the most that attempts may take of one request to the coach
advice: null # your words to the coach, or a file of them
keep: null # passages that every candidate must hold word for word, or a file of them
tools: null # the tools whose descriptions are rewritten too
