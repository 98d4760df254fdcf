# Plain checks on the answer, its time and its cost: each case's own, and these for all.
assertions:
  threshold: 1.0  # the share of the checks that must hold
  contains: []  # texts that some answer must have, whatever their capitals
  not_contains: []  # texts that no answer may have
  equals: null  # the whole of the last answer
  regex: []  # patterns that some answer must match
  json_schema: null  # a JSON Schema for the last answer; {} is any JSON
  max_seconds: null  # for the whole attempt
  max_tokens: null  # the agent's input and output tokens in one attempt
  max_cost: null  # of the agent's model calls in one attempt
