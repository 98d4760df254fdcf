# A model grades against written criteria, several times, and the majority decides.
rubric:
  threshold: 1.0  # the share of criteria that must be met
  file: null  # YAML, JSON or one criterion a line; null: the world's rubric
  samples: 3  # gradings of each attempt
  temperature: 0.7  # the grader's, for several samples, if its model takes one; null: the model's own
  reference: false  # show the grader each turn's reference answer
  attachments: true  # send the grader the user's files; false: only name them, for a text-only model
