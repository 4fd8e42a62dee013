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
  # A `paths` filter would leave a required check pending for ever, and would miss a fix in the code under test.
  changes:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      tests: ${{ steps.look.outputs.tests }}
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          fetch-depth: 2
          sparse-checkout: .github # the names of the files are enough
          persist-credentials: false
{% endraw %}
{% include "init/ledger.yml" %}
{% raw %}
      - name: Look for a changed file of tests, or a change that may fix a test with an open issue
        id: look
        env:
          DESCRIPTION: ${{ github.event.pull_request.title }} ${{ github.event.pull_request.body }}
        run: |
          cd "$RUNNER_TEMP"
          git -C "$GITHUB_WORKSPACE" diff -z --name-only --no-renames --diff-filter=d HEAD^1 HEAD > changed
          git -C "$GITHUB_WORKSPACE" diff -z --name-only --no-renames --diff-filter=D HEAD^1 HEAD > deleted
          test -f ledger.json || echo '{}' > ledger.json
          tests=$(jq --rawfile changed changed --rawfile deleted deleted '
            def paths_in($list): $list | split("\u0000")[] | "/" + .;
            def steps: [splits("[/.\\\\]")] - ["", "__main__"];
            # An id starts with a path, or with a dotted module that may end in a class.
            def python_files: split("::")[0]
              | if endswith(".py") then rtrimstr(".py") | steps else steps | ., .[:-1] end
              | "/" + join("/") + ".py";
            def compiled_file: select(endswith(".py") | not) | "/" + ([splits("[/\\\\]")] | last);
            (.open_flakes // []) as $flakes
            | [$flakes[] | (.test, .after[]? | python_files), (.failed_in // empty | compiled_file)] as $flaky_files
            | any(paths_in($changed); test("/(test[^/]*|[^/]*_(unit)?tests?)[.]py$"))
              or any(paths_in($changed + $deleted); endswith($flaky_files[]))
              or any($flakes[].issue; . as $issue | env.DESCRIPTION | test("(#|GH-|/issues/)\($issue)\\b"; "i"))
          ' ledger.json)
          echo "tests=$tests" >> "$GITHUB_OUTPUT"
          [ "$tests" = true ] || echo "No file of tests was added or edited, so there is nothing to stress." | tee -a "$GITHUB_STEP_SUMMARY"

  stress:
    needs: changes
    if: needs.changes.outputs.tests == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          fetch-depth: 2 # the merge, and its first parent: the base
          persist-credentials: false

{% endraw %}
{% include "init/ledger.yml" %}
{% raw %}

      # Yours: set the project up just as its test jobs do.
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1 # v6.3.0
        with:
          python-version: "3.12"
      - name: Set up the project
        run: python -m pip install --editable . pytest
      # End of your part.

{% endraw %}
{% include "init/install.yml" %}
{% raw %}
      - name: Stress the changed tests # it also says what it found in this log, and in the run's summary
        id: stress
        run: flakewarden stress --changed HEAD^1 --json > "$RUNNER_TEMP/flakewarden-stress.json"
      - name: Say why nothing was stressed
        if: failure() && steps.stress.outcome == 'skipped'
        run: |
          echo "No test was stressed, because the set-up failed. Read the log of the red step, and set the project up in" \
            "flakewarden-stress.yml just as its test jobs do." | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: always() && steps.stress.outcome != 'skipped'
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
{% endraw %}
{% include "init/pause-commands.sh" %}
{% raw %}
          flakewarden review --base HEAD^1 --ledger "$RUNNER_TEMP/ledger.json" --out "$RUNNER_TEMP/flakewarden-review.json" 2>&1
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: always()
        with:
          name: flakewarden-review
          path: ${{ runner.temp }}/flakewarden-review.json
          if-no-files-found: ignore
          overwrite: true
          retention-days: 14
{% endraw %}
