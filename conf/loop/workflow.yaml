# Rewrite the instruction round by round in an ADK Workflow, until its cases pass.
kind: workflow
max_rounds: 4 # the first round examines the instruction as it is
max_chars: null # a longer rewrite is refused; null is twice the start, 4000 at least
prune_budget: null # attempts for pruning the winner; null is twice train and val, 100 at least
agents: null # the texts to rewrite together; auto chooses them by the failures; null is the root's
cases: null # work on these cases of train or val; null is all of train
brief_chars: 8000 # the most that attempts may take of one request to the coach
advice: null # your words to the coach, or a file of them
keep: null # passages that every candidate must hold word for word, or a file of them
tools: null # the tools whose descriptions are rewritten too
