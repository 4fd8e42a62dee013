# Before merging: runs the tests that a pull request adds or changes many times. This runs a fork's code,
# so it has no secrets and cannot write.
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
{% endraw %}
