# @package _global_
# Send the world's training cases to a running agent.
task: traffic
traffic:
  url: null # of `adk api_server`, such as http://127.0.0.1:8000
  app: null # which of that server's agents; null is its only one
  resource: null # or an Agent Engine: projects/PROJECT/locations/REGION/reasoningEngines/ID
  rate: 1.0 # the most messages to send in a second
