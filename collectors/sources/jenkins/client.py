"""Makes the client for a Jenkins server."""

from collections.abc import Sequence

from collectors.sources.credentials import jenkins_authorization
from collectors.sources.http import HttpClient
from collectors.sources.selection import MAX_MEGABYTES


def jenkins_client(
    root: str, own_jobs: Sequence[str] = (), timeout: float = 60, max_megabytes: int = MAX_MEGABYTES
) -> HttpClient:
    """Gives a client that has the credentials if they are for this server: see `jenkins_authorization`."""
    authorization = jenkins_authorization(root, own_jobs)
    client = HttpClient(root, lambda: authorization, timeout, max_megabytes)
    if authorization:
        client.advice = "Check that JENKINS_TOKEN is an API token of JENKINS_USER, and that this user may use the job."
    else:
        client.advice = f"Set JENKINS_URL={root}, JENKINS_USER and JENKINS_TOKEN."
    return client
