# @package _global_
# Grade the transcripts of run= with other judges, with no call to the agent.
task: rejudge
