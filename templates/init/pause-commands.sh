          pause=pause-$RANDOM$RANDOM$RANDOM$RANDOM # what follows may quote a fork's text, which must not steer the runner
          echo "::stop-commands::$pause"; trap 'echo "::$pause::"' EXIT
