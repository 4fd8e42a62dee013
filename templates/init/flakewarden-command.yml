# A /flakewarden command starts a cycle now, and not at the next hour. The cycle checks who may give one.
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
      actions: write
    steps:
      - name: Start a cycle
        env:
          GITHUB_TOKEN: ${{ github.token }}
          BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          curl --fail --silent --show-error --data "$(jq --null-input '{ref: env.BRANCH}')" --header @- \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/flakewarden-cycle.yml/dispatches" \
            <<< "Authorization: Bearer $GITHUB_TOKEN"
{% endraw %}
