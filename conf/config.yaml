# The root config, under the world's and the task's values. docs/config.md has the whole order, and
# a table made from the comments below.
# `python -m evalkit --cfg job ...` prints what a command composes to.
defaults:
  - _self_
  - model: auto
  - coach: null # follows `model` unless set apart, as in coach=gemini coach.name=gemini-3.1-pro-preview
  - grader: null # likewise
  - user: null # plays the user in a conversation; follows `grader`, else `model`, unless set
  - baseline_model: null # the agent's model on the gate's baseline side; follows `model` unless set
  - agent: default
  - judge: checker # one or a list; each world names its own
  - loop: none
  - source: null
  - world: dinner
  - task: run
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

default_model: ${evalkit.default_model:} # the Gemini model of every role that names none
prices: null # a file of your own prices by model; the rest are list prices, in US dollars
currency: null # the code of your own prices' currency, such as EUR; only USD allows list prices too

audit: null # judges that can veto at the gate but decide no case; a loop or gate has the world's
instruction: null # a name that the world ships, `installed`, a file, or a folder of AGENT.txt files
baseline: null # what to measure against: an instruction for task=gate, a run for task=compare
baseline_url: null # for task=gate, the deployment that agent.url is set against

split: null # train, val or test; null is val, or every case of a plain evalset
cases: null # one id or a list; null is all
tags: null # one tag or a list: only the cases that have any of them
skip_sealed: false # true leaves out the cases that are, or will be, in test
only: null # with run=RUN, `failed` runs just the cases that failed there
repeats: 1 # attempts at each case
seed: 0 # for simulators, loops and resampling; it never changes the test split
fail_under: null # a plain exam exits 1 below this pass rate; world=evalset sets 1.0
margin: null # the gate and task=compare ask "no worse by more than this?", as in 0.1 for 10 points

gate:
  sequential: false # look as the cases come, and stop once the answer is settled
  tolerance: null # the rise per case to rule out in guarded counts, or gate.tolerance.NAME for one

name: null # of the run, in its folder, reports and MLflow; null makes one from the config
run: null # an earlier run to act on, by folder, MLflow id or `last`; its config is inherited
resume: null # an earlier run to continue, named in the same ways
dry_run: false # true says what the command would run and cost, and runs nothing; a task with no dry run refuses it
runs_dir: runs # run folders, the MLflow database and the reply cache

cache: false # true reuses identical replies; replay makes a miss an error and needs no key
cache_dir: null # where the reply cache is; null is RUNS_DIR/cache
concurrency: 64 # the ceiling on attempts in flight; the pace adapts beneath it

limits:
  calls: null # model calls, by all roles together
  tokens: null # tokens of all those calls; calls under way still finish
  cost: null # cost of all those calls, in the currency of the prices; every model then needs a price
  rpm: null # requests a minute to each model
  timeout: 120 # seconds for one model call, or for one reply of the agent at agent.url
  retries: 10 # of one model call, after a 429, a 5xx, a reset or a timeout
  steps: 50 # model calls in one turn; an agent that needs more has failed
  turns: 20 # messages of a simulated user; a conversation that needs more has failed

tools:
  live: null # what may really run when no stub answers: all, or names such as [find_*]; null and [] are none
  stubs: null # a file of stubs for all cases; a case's own come first
  backend: null # file.py:Class, made anew for each attempt, whose methods answer tools
  recorded: false # answer from the evalset's own tool responses and mock_tool_output
  cache: false # keep results with the reply cache, so that cache=replay runs no tool
  keep_personal_data: false # true caches what live tools return as it is, with no pseudonyms
  confirm: null # approve or reject a request for confirmation; a case's own answer wins
  backend_errors: [] # exceptions that, like evalkit.BackendDown, make the attempt an error
  threads: null # run plain def tools on this many threads; null is on the event loop, as in ADK
  timeout: 600 # seconds for one call, after which the attempt is an error

install:
  path: null # where installed instructions live; null is instructions/AGENT.txt
  edit: false # task=install: make the edit of the agent's files that it shows
  force: false # task=install: go ahead without a `ship`, and record that

report:
  json: null # also write the JSON report here
  junit: null # also write JUnit XML here
  adk_web: false # also save the run in the agent's .adk/eval_history

mlflow:
  enabled: true # false keeps the run out of MLflow
  experiment: null # null is MLFLOW_EXPERIMENT_NAME, or evalkit
  traces: 500 # a larger exam traces a sample of this size and as many failures; null traces all
  prompt_schema: null # on Databricks, the CATALOG.SCHEMA that holds the instructions

ui:
  port: null # of task=ui, where null is 5000; links to MLflow keep the port that was last used

hydra:
  output_subdir: null
  job:
    name: evalkit
    chdir: false
  sweep:
    subdir: .
