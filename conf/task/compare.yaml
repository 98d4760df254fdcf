# @package _global_
# Compare run= with baseline=, case by case.
task: compare
compare:
  markdown: null # also write the comparison here, for a pull request
  fail_on_regression: false # exit 1 if run= is significantly worse
