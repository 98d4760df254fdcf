# @package _global_
# Run the cases that pass again, under stress.
task: probe
probe:
  kinds: [tool_error, injection, reword]
  per_case: 6 # the most probes of one kind for one case
  controls: 3 # unstressed attempts that a case must pass before a probe is blamed
  templates: null # a YAML or JSON list of further texts to inject, with {tool} and {args}
  save: null # an evalset (.json), new or not, to which the broken probes are added as cases
