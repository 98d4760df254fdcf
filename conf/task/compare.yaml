# @package _global_
# Compare run= with baseline=, case by case.
task: compare
compare:
  markdown: null # also write the comparison here, for a pull request
  html: null # write the page here; null is in the folder of run=
  fail_on_regression: false # exit 1 if run= is significantly worse
