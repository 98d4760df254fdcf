# `python -m evalkit` in this folder runs this exam.
agent: {path: .}
world: {kind: evalset, path: evals/goals.csv}

judge:
  auto: {}
  state:
    ignore: ['/holds/*', placed_at] # a new hold's id and time differ on every run

tools:
  backend: evals/backend.py:Library
  live: all # the backend gives them a database in memory

limits: {turns: 6}
