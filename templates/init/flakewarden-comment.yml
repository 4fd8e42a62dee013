# After a pull request's CI: is the failure its fault? This reads the run's logs, and never checks out its code.
# Without --apply below, the comment goes only into the run's summary. `flakewarden init --apply` turns it on.
name: flakewarden comment

on:
  workflow_run:
    types: [completed]
    workflows: # yours: the names of the workflows that run tests
{% for name in workflows %}
      - {{ name | tojson }}
{% endfor %}
      - flakewarden stress
{% raw %}

permissions: {}

concurrency:
  group: flakewarden-comment-${{ github.event.workflow_run.id }}

jobs:
  comment:
    if: startsWith(github.event.workflow_run.event, 'pull_request')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read
      contents: read # its ledger
      issues: read
      pull-requests: read
    steps:
      - name: Check out the default branch
        uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          persist-credentials: false
{% endraw %}
{% include "init/install.yml" %}
{% raw %}
      - name: Find the pull request # the event does not name a fork's
        id: find
        env:
          GITHUB_TOKEN: ${{ github.token }}
          HEAD: ${{ github.event.workflow_run.head_repository.owner.login }}:${{ github.event.workflow_run.head_branch }}
        run: |
          curl --fail --silent --show-error --get --data-urlencode "head=$HEAD" --output "$RUNNER_TEMP/pulls.json" \
            --header @- "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/pulls" <<< "Authorization: Bearer $GITHUB_TOKEN"
          echo "number=$(jq '.[0].number // empty' "$RUNNER_TEMP/pulls.json")" >> "$GITHUB_OUTPUT"
      - name: Comment # on a copy of the history: only the cycle hands it on
        if: steps.find.outputs.number != ''
        env:
          RUN: ${{ github.event.workflow_run.id }}
          NUMBER: ${{ steps.find.outputs.number }}
{% endraw %}
{% include "init/credentials.yml" %}
        run: |
{% include "init/pause-commands.sh" %}
          flakewarden history restore
          flakewarden collect --run "$RUN" 2>&1
          flakewarden act --pr "$NUMBER" --verbose
