# The answer holds the same label as the reference.
label:
  threshold: 1.0 # the score that passes
  field: label # the JSON key that holds the label, in the answer and in the reference
