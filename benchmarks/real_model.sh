#!/usr/bin/env bash
# The experiments of docs/results.md, against an OpenAI-compatible server of yours.
# Usage: real_model.sh BASE_URL MODEL [EXPERIMENT ...]
# The tickets experiments need the example plugin: uv pip install --no-deps examples/tickets
set -uo pipefail
model=(model=openai "model.base_url=$1" "model.name=$2" model.max_tokens=300)
shift 2

run() { python -m evalkit "${model[@]}" "$@"; }

bank() { run task=gate world=bank 'judge=[trajectory,checker]' baseline=draft instruction=careful; }
fewshot() { run world=tickets loop=fewshot; }
fewshot_all() { run world=tickets loop=fewshot loop.shots=16; }
gepa() { run world=tickets loop=gepa loop.budget=100; }
workflow() { run world=tickets loop=workflow; }
dinner() { run -m world=dinner judge=checker instruction=draft,careful cache=true; }
# Seven marks with their reasons need more tokens, and more time, than a booking.
calibrate() {
  run task=calibrate world=dinner judge=rubric instruction=careful cache=true \
    judge.rubric.samples=1 calibrate.again=1 model.max_tokens=600 limits.timeout=300 concurrency=1
}
# The replies that tests/test_recording.py replays.
record() { run world=bank instruction=careful cache=true cache_dir=recording; }

[ $# -gt 0 ] || set -- dinner calibrate bank fewshot gepa workflow fewshot_all
for experiment in "$@"; do
  SECONDS=0
  "$experiment"
  echo "$experiment: exit $?, $SECONDS s"
done
