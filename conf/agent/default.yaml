# The world's own agent.
kind: default
path: null
