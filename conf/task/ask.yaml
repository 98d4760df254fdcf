# @package _global_
# Put the conversations of a file to the agent, even those that no judge can grade.
task: ask
ask:
  file: null # an evalset or a table
