{% raw %}
      - name: Read which tests have an open issue # before any of the pull request's code runs
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          curl --fail --silent --retry 2 --output "$RUNNER_TEMP/ledger.json" \
            --header "Accept: application/vnd.github.raw+json" --header @- \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/contents/ledger.json?ref=flakewarden-state" \
            <<< "Authorization: Bearer $GITHUB_TOKEN" && exit 0
          rm -f "$RUNNER_TEMP/ledger.json"
          echo "No ledger could be read, so no fix is verified. A bot that only watches has none."
{% endraw %}
