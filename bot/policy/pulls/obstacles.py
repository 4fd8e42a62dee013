"""What can keep the bot from opening any pull request at all. `act` and `doctor` say it in the same words."""

from bot.policy.forge import Forge

BRANCH_FOLDER = "flakewarden"  # which holds the branches of all the bot's pull requests

PULLS_ARE_OFF = "Pull requests are turned off in this repository's settings."
BRANCH_IN_THE_WAY = (
    f"Rename or delete the branch {BRANCH_FOLDER}. Git cannot hold the bot's branches, {BRANCH_FOLDER}/*, beside it."
)


def obstacle_to_new_pulls(forge: Forge) -> str | None:
    if not forge.has_pull_requests:
        return PULLS_ARE_OFF
    if forge.branch(BRANCH_FOLDER):
        return BRANCH_IN_THE_WAY
    return None
