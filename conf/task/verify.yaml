# @package _global_
# Check the cases, and find those that a wrong agent would pass. The agent is not run.
task: verify
verify:
  graders: false # also try the judges that call a model
  fail_on_weak: false # exit 1 if a wrong agent would pass a case
