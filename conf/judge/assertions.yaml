# Plain checks on the answer, its time and its cost: each case's own, and these for all.
assertions:
  threshold: 1.0  # the share of the checks that must hold
  contains: []  # texts that the agent must say, whatever their capitals
  not_contains: []  # texts that no agent may say to the user
  approx: []  # numbers that it must say, each with a tolerance, such as '45 +- 0.5'
  equals: null  # the whole of the last answer
  regex: []  # patterns that something it says must match
  json_schema: null  # a JSON Schema for the last answer; {} is any JSON
  max_seconds: null  # for the whole attempt
  max_tokens: null  # the agent's input and output tokens in one attempt
  max_cost: null  # of the agent's model calls in one attempt
