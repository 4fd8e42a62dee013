"""Posts the digest to a chat webhook. Its address is a secret, so no message may hold it."""

import os

from collectors.errors import UserError

WEBHOOK = "FLAKEWARDEN_DIGEST_WEBHOOK"  # the environment variable that has the address
TIMEOUT = 30  # seconds


def post_to_webhook(text: str) -> None:
    import requests  # which is slow to import, and a dry run never needs

    try:
        reply = requests.post(os.environ[WEBHOOK], json={"text": text}, timeout=TIMEOUT, allow_redirects=False)
    except (requests.RequestException, ValueError) as error:  # whose message has the address
        raise UserError(f"the digest's webhook gave no answer ({type(error).__name__}). Check {WEBHOOK}.") from None
    if reply.status_code >= 300:
        raise UserError(f"the digest's webhook answered {reply.status_code}. Check {WEBHOOK}.")
