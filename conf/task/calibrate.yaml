# @package _global_
# Measure judges against the world's checker, or against your own labels.
task: calibrate
calibrate:
  labels: null # a CSV, JSON or JSONL file of your labels for run=; null uses the world's checker
  again: 2 # further times that each judge is asked about each answer, never from the cache
  teach: false # the coach rewrites the rubric from half of the cases, and the other half tests it
  brief_chars: 12000 # the most that the judge's mistakes may take of the request to the coach
