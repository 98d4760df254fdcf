#!/usr/bin/env bash
# The three Gemini figures of Google's "Table for N" codelab, on the eight `val` parties.
# Needs GOOGLE_API_KEY, and makes up to about 300 calls to gemini-2.5-flash, which is
# retired on Vertex and closed to new keys.
set -euo pipefail
run() {
    python -m evalkit world=dinner judge=checker instruction=draft \
        model=gemini model.name=gemini-2.5-flash "$@"
}

echo "== The draft. The codelab reports 3/8."
run
echo "== GEPA; see the winner among the kept candidates on val. The codelab reports 6/8."
run loop=gepa loop.budget=150
echo "== The draft with a thinking budget of 2048. The codelab reports 8/8."
run model.thinking_budget=2048
