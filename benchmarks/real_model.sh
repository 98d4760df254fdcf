#!/usr/bin/env bash
# Experiments against an OpenAI-compatible server of yours. docs/results.md reports on `teach`.
# Usage: real_model.sh BASE_URL MODEL [EXPERIMENT ...]
# COACH="BASE_URL MODEL" names another model for the coach.
# The tickets experiments need the example plugin: uv pip install --no-deps examples/tickets
set -uo pipefail
model=(model=openai "model.base_url=$1" "model.name=$2" model.max_tokens=300)
shift 2
if [ -n "${COACH:-}" ]; then
  model+=(coach=openai "coach.base_url=${COACH%% *}" "coach.name=${COACH#* }" coach.max_tokens=900)
fi

run() { python -m evalkit "${model[@]}" "$@"; }

bank() { run task=gate world=bank 'judge=[trajectory,checker]' baseline=draft instruction=careful; }
bank_loop() { run world=bank instruction=draft loop=gepa concurrency=4 limits.timeout=3000; }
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
# The judge and the coach are real. The 24 bookings that they grade are the simulator's, so the run
# is labelled simulated: a small model's own are nearly all wrong, which leaves nothing to tell apart.
teach() {
  python -m evalkit world=dinner model=simulated instruction=hacked world.generate.val=24 \
    report.json=runs/bookings.json
  bookings=$(python -c 'import json; print(json.load(open("runs/bookings.json"))["run_dir"])')
  run task=calibrate "run=$bookings" calibrate.teach=true calibrate.again=0 \
    calibrate.brief_chars=7000 judge=rubric "judge.rubric.file=$(dirname "$0")/one_line_rubric.txt" \
    judge.rubric.samples=1 cache=true model.max_tokens=700 limits.timeout=3000 concurrency=1
}
# The replies that tests/test_recording.py replays.
record() { run world=bank instruction=careful cache=true cache_dir=recording; }

[ $# -gt 0 ] || set -- dinner calibrate teach bank bank_loop fewshot gepa workflow fewshot_all
for experiment in "$@"; do
  SECONDS=0
  "$experiment"
  echo "$experiment: exit $?, $SECONDS s"
done
