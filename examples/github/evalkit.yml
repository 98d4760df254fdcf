# Copy this to .github/workflows/. On each pull request it replays your exam on the base branch and
# on the pull request, and comments with the comparison. It needs no key, and runs no tool.
# It is checked with actionlint and its scripts are tested, but it has not run on GitHub.
name: evalkit

on: pull_request

permissions: {}

concurrency:
  group: evalkit-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  PROJECT: . # the folder of evalkit.yaml, from the repository's root
  RECORDING: evals/recording # the cache_dir that you committed, from that folder

defaults:
  run:
    shell: bash

jobs:
  # This job runs the pull request's code, so its token can only read.
  exam:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          path: head
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # List evalkit there by its git URL. The package of that name on PyPI is unrelated.
      - run: pip install -r "head/$PROJECT/requirements.txt" && python -c 'import evalkit.plugin'

      - name: Replay and compare
        run: |
          # The log shows what users and models wrote, which the runner must not take for commands.
          pause=$(python -c 'import secrets; print(secrets.token_hex())')
          echo "::stop-commands::$pause"
          out=$PWD/evalkit-results
          mkdir -p "$out"
          comment=$out/comment.md
          trap 'echo "::$pause::"; cat "$comment" >>"$GITHUB_STEP_SUMMARY"' EXIT

          # With fail_under=0, an exam exits 1 only if a critical case fails.
          replay() (
            cd "$1/$PROJECT" || exit 2
            python -m evalkit config=evalkit.yaml cache=replay tools.cache=true fail_under=0 \
              "cache_dir=$RECORDING" "name=$1" "runs_dir=$out/$1" mlflow.enabled=false
          )
          note() { printf '\n%s\n' "$1" >>"$comment"; }
          base=0 head=0 compared=0
          replay base || base=$?
          replay head || head=$?

          if [ "$head" -gt 1 ]; then
            note "## The exam could not be replayed"
            note "The log has the cause. If the agent or its cases changed, record the exam again."
          elif [ "$base" -gt 1 ]; then
            note "## Nothing to compare with"
            note "The base branch has no exam that can be replayed. The log has this branch's result."
          else
            runs=("$out"/base/*/run.json "$out"/head/*/run.json)
            python -m evalkit task=compare "baseline=${runs[0]%/*}" "run=${runs[1]%/*}" \
              "compare.markdown=$comment" compare.fail_on_regression=true || compared=$?
            [ -s "$comment" ] || note "## The runs could not be compared"
          fi
          [ "$head" -ne 1 ] || note "**A critical case fails.** The log names it."
          exit $((head > compared ? head : compared))

      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: evalkit-results
          path: evalkit-results

  # This job may write, so it runs none of that code, and the comment reaches gh only as a file.
  # A pull request from a fork gets no such token. Its comparison is in the exam job's summary.
  comment:
    needs: exam
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: evalkit-results
          path: evalkit-results
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          { echo '<!-- evalkit -->'; cat evalkit-results/comment.md; } >body.md
          issues=repos/$GITHUB_REPOSITORY/issues
          earlier=$(gh api --paginate "$issues/$NUMBER/comments" --jq '.[]
            | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- evalkit -->")))
            | .id' | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "$issues/comments/$earlier" --field body=@body.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@body.md
          fi
