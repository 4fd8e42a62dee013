{% set runners = {} %}
{% for name, platform in platforms.items() if platform.runner %}
{% set _ = runners.update({name: platform.runner}) %}
{% endfor %}
# Runs flakewarden's trials: some tests, many times, at one commit. The bot dispatches it.
# Two parts are yours: the table of runners, and the set-up steps.
name: flakewarden trial
{% raw %}
run-name: flakewarden trial ${{ inputs.nonce }} # the bot finds the run by this title

on:
  workflow_dispatch:
    inputs:
      nonce: { description: "The trial's id", required: true }
      commit: { description: The commit to test, required: true }
      platform: { description: Where to test it, required: true }
      shards: { description: "Shard numbers, as JSON", default: "[1]" }
      request: { description: "What to run, as JSON", required: true }

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  trial:
    name: trial ${{ matrix.shard }}
{% endraw %}
    # Yours: each platform's runner.
{% if runners %}
    runs-on: >-
      {{ "${{" }} fromJSON('{
{% for name, runner in runners.items() %}
        {{ name | tojson }}: {{ runner | tojson }}{{ "" if loop.last else "," }}
{% endfor %}
      }')[inputs.platform] {{ "}}" }}
{% else %}
    runs-on: ubuntu-latest
{% endif %}
{% raw %}
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(inputs.shards) }}
    env:
      FLAKEWARDEN_PLATFORM: ${{ inputs.platform }}
    steps:
      - name: Fetch the files of the base, to verify a pull request # the clone cannot fetch them once the token is gone
        if: fromJSON(inputs.request).base
        uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          ref: ${{ fromJSON(inputs.request).base }}
          fetch-depth: 0
          filter: blob:none
          persist-credentials: false
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          ref: ${{ inputs.commit }}
          fetch-depth: 0
          filter: blob:none
          persist-credentials: false

      - name: Refuse a commit that is on no branch, such as a fork's
        run: test -n "$(git for-each-ref --count=1 --contains HEAD refs/remotes/origin)"

      # Yours: set the project up just as its test jobs do. $FLAKEWARDEN_PLATFORM names the platform.
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1 # v6.3.0
        with:
          python-version: "3.12"
      - name: Set up the project
        run: python -m pip install --editable . pytest
      # End of your part.

{% endraw %}
{% include "init/install.yml" %}
{% raw %}
      - name: Run the trial
        env:
          FLAKEWARDEN_REQUEST: ${{ inputs.request }}
          SHARD: ${{ matrix.shard }}
        run: flakewarden trial --shard "$SHARD" --out "$RUNNER_TEMP/flakewarden-trial.json"

      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: flakewarden-trial-${{ matrix.shard }}
          path: ${{ runner.temp }}/flakewarden-trial.json
          if-no-files-found: error
          overwrite: true
          retention-days: 14
{% endraw %}
