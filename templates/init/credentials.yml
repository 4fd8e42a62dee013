{% raw %}
          GITHUB_TOKEN: ${{ secrets.FLAKEWARDEN_TOKEN || github.token }}
          GITHUB_APP_ID: ${{ vars.FLAKEWARDEN_APP_ID }}
          GITHUB_APP_PRIVATE_KEY: ${{ secrets.FLAKEWARDEN_APP_PRIVATE_KEY }}
{% endraw %}
