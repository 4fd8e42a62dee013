# Before merging: runs the tests that a pull request adds or changes many times, and verifies its fixes of
# tests with an open issue. This runs a fork's code, so it has no secrets and cannot write.
name: flakewarden stress
{% raw %}

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: flakewarden-stress-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  stress:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge, and its first parent: the base
          persist-credentials: false

      - name: Read which tests have an open issue # before any of the pull request's code runs
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          curl --fail --silent --show-error --retry 2 --output "$RUNNER_TEMP/ledger.json" \
            --header "Accept: application/vnd.github.raw+json" --header @- \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/contents/ledger.json?ref=flakewarden-state" \
            <<< "Authorization: Bearer $GITHUB_TOKEN" || rm -f "$RUNNER_TEMP/ledger.json" # the bot may have none yet

      # Yours: set the project up just as its test jobs do.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Set up the project
        run: python -m pip install --editable . pytest
      # End of your part.

{% endraw %}
{% include "init/install.yml" %}
{% raw %}
      - name: Stress the changed tests
        id: stress
        run: |
          status=0
          flakewarden stress --changed HEAD^1 --json > "$RUNNER_TEMP/flakewarden-stress.json" || status=$?
          jq --raw-output '.tests[] | "\(.failures) of \(.runs) runs failed: \(.test | @json)"' "$RUNNER_TEMP/flakewarden-stress.json"
          exit "$status"
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: flakewarden-stress
          path: ${{ runner.temp }}/flakewarden-stress.json
          overwrite: true
          retention-days: 14
      - name: Verify its fixes # the verdict goes into the bot's comment, and fails no check
        if: success() || steps.stress.outcome == 'failure'
        continue-on-error: true
        env:
          FLAKEWARDEN_DESCRIPTION: ${{ github.event.pull_request.title }} ${{ github.event.pull_request.body }}
        run: |
          test -f "$RUNNER_TEMP/ledger.json" || exit 0
          flakewarden review --base HEAD^1 --ledger "$RUNNER_TEMP/ledger.json" --out "$RUNNER_TEMP/flakewarden-review.json"
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: flakewarden-review
          path: ${{ runner.temp }}/flakewarden-review.json
          if-no-files-found: ignore
          overwrite: true
          retention-days: 14
{% endraw %}
