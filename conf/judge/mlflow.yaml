# MLflow scorers, yours or built in, with a verdict for each.
mlflow:
  threshold: 1.0  # the score that passes; true and yes score 1, false and no 0
  scorer: null  # module:name or file.py:name of a scorer or a list of them; or several such names
  input_key: question  # the key of the user's message in a scorer's `inputs`
  checks: []  # what the scorers read of a case's expectations, such as [reference, rubrics]
