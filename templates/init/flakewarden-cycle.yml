# flakewarden's cycle: collect, act, report. It checks out only the default branch.
# Without --apply below it only watches, and each run's summary says what it would do. `flakewarden init --apply` adds
# that, and the permissions to write.
# CI does not start by itself on pull requests that the workflow's own token opens. So at that point set the secret
# FLAKEWARDEN_TOKEN, or the variable FLAKEWARDEN_APP_ID and the secret FLAKEWARDEN_APP_PRIVATE_KEY.
name: flakewarden cycle

on:
  schedule:
    - cron: "23 * * * *"
  workflow_dispatch:

permissions: {}

# Each cycle takes the history from the one before, so they must not overlap.
concurrency:
  group: flakewarden-cycle
  cancel-in-progress: false

jobs:
  cycle:
    if: github.repository == '{{ repository }}' # not in forks
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      actions: read # logs and trials
      contents: read # its ledger, and its pull requests' branches
      issues: read
      pull-requests: read
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          ref: {{ "${{ github.event.repository.default_branch }}" }}
          fetch-depth: 0 # for the age of skips
          persist-credentials: false
{% include "init/install.yml" %}
{% raw %}
      - name: Take over the history
        id: restore
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: flakewarden history restore
      - name: Collect, act and report
        timeout-minutes: 100 # leaves time to keep what was collected
        env:
          FLAKEWARDEN_DIGEST_WEBHOOK: ${{ secrets.FLAKEWARDEN_DIGEST_WEBHOOK }}
{% endraw %}
{% include "init/credentials.yml" %}
{% raw %}
        run: flakewarden run --out "$RUNNER_TEMP/report" --verbose
      - name: Pack the history
        id: pack
        if: always() && steps.restore.outcome == 'success'
        # One copy in 24 is kept for a week, so that the history outlasts a few days with no cycle.
        run: |
          flakewarden history export "$RUNNER_TEMP/history.jsonl.gz"
          if [ $((GITHUB_RUN_NUMBER % 24)) -eq 1 ]; then days=7; else days=1; fi
          echo "days=$days" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: always() && steps.pack.outcome == 'success'
        with:
          name: flakewarden-history
          path: ${{ runner.temp }}/history.jsonl.gz
          if-no-files-found: error
          compression-level: 0
          overwrite: true
          retention-days: ${{ steps.pack.outputs.days }}
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        id: report
        if: always()
        with:
          name: flakewarden-report
          path: ${{ runner.temp }}/report
          overwrite: true
          retention-days: 1
      - name: Link the report
        if: always() && steps.report.outputs.artifact-url != ''
        env:
          REPORT: ${{ steps.report.outputs.artifact-url }}
        run: echo "[Download the whole report]($REPORT), unpack it, and open index.html." | tee -a "$GITHUB_STEP_SUMMARY"
{% endraw %}
{% if pages %}
{% raw %}
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          path: ${{ runner.temp }}/report

  pages:
    needs: cycle
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        id: deploy
{% endraw %}
{% endif %}
