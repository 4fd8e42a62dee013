      - uses: astral-sh/setup-uv@37802adc94f370d6bfd71619e3f0bf239e1f3b78 # v7.6.0
        with:
          enable-cache: false
      - name: Install flakewarden
        env:
          FLAKEWARDEN_SOURCE: {{ ("git+" ~ source ~ "@" ~ revision) | tojson }}
        run: |
          export UV_TOOL_DIR="$RUNNER_TEMP/tools" UV_TOOL_BIN_DIR="$RUNNER_TEMP/bin"
          uv tool install --quiet --python ">=3.11" "$FLAKEWARDEN_SOURCE"
          echo "$UV_TOOL_BIN_DIR" >> "$GITHUB_PATH"
