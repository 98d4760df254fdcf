# @package _global_
# Write the agent as a folder for `adk deploy agent_engine`, with analytics wired in.
task: bundle
bundle:
  out: null # the agent folder to write; null is RUNS_DIR/bundles/NAME
  include: [] # paths or patterns in the agent's folder that it needs, though they would be left out
  project: null # in the printed command; null leaves it to $GOOGLE_CLOUD_PROJECT
  region: us-central1 # likewise
  model_location: null # where Vertex's models are called; null is global or eu for Gemini 3, else the region
  dataset: agent_analytics # the BigQuery dataset that receives the rows; it must exist
  location: US # where that dataset is
