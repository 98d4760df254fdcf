# The world's own rules, or a Python function of yours.
checker:
  threshold: null  # the score that passes; null: the world's own, or 1 for a function
  function: null  # module:name or file.py:name, a function of (case, transcript); or a list of them
  checks: []  # what the function reads of a case's expectations, such as [reference, calls]
