# A /flakewarden command starts a cycle now, and not at the next hour. The cycle checks who may give one.
# A bot that only watches takes no commands. `flakewarden init --apply` turns this on.
name: flakewarden command

on:
  issue_comment:
    types: [created]

permissions: {}

jobs:
  wake:
{% raw %}
    if: >-
      contains(github.event.comment.body, '/flakewarden') && github.event.comment.user.type != 'Bot' &&
      contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association)
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      actions: read
    steps:
      - name: Start a cycle
        env:
          APPLY: "false"
          GITHUB_TOKEN: ${{ github.token }}
          BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          if [ "$APPLY" != true ]; then
            echo "The bot only watches, so it takes no commands. To let it: flakewarden init --apply" | tee -a "$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          curl --fail --silent --show-error --data "$(jq --null-input '{ref: env.BRANCH}')" --header @- \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/flakewarden-cycle.yml/dispatches" \
            <<< "Authorization: Bearer $GITHUB_TOKEN"
{% endraw %}
