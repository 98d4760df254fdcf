# The session's final state, against the keys that the case states.
state:
  threshold: 1.0  # the share of those keys that must end with the stated value
