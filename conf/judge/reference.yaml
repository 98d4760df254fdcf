# Whether the answer says what the reference says. The grader decides what code cannot.
reference:
  threshold: 1.0  # the share of the turns with a reference that must agree with it
  samples: 1  # gradings of each attempt, of which the majority decides
  temperature: null  # the grader's; null: 0 for one sample, and the model's own for several
