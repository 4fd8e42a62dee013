"""The Actions stand-in's replies, against GitHub's own description of its API."""

import json

import pytest
import requests
from openapi_schema_validator import OAS30Validator

from tests.support.logs import pytest_log
from tests.support.tools import TOOLS

pytestmark = pytest.mark.slow


DESCRIPTION = TOOLS / "node_modules/@octokit/openapi/generated/api.github.com.json"


def allow_null(schema):
    """The description marks some enums nullable without listing null in them."""
    if schema.get("nullable") is True and isinstance(schema.get("enum"), list):
        schema["enum"].append(None)
    return schema


@pytest.mark.skipif(not DESCRIPTION.exists(), reason="needs: npm install --prefix .tools @octokit/openapi@24.0.0")
def test_replies_fit_the_description(github):
    description = json.loads(DESCRIPTION.read_bytes(), object_hook=allow_null)
    run = github.add_run({"test": pytest_log()}, event="pull_request", pr=7)
    github.rerun(run, {"test": pytest_log()})
    github.add_run(status="in_progress", fork="guest/shop")
    artifact = github.add_artifact(run, "junit", {"r.xml": ""})
    values = {"owner": "acme", "repo": "shop", "run_id": run.id, "attempt_number": 2, "workflow_id": "ci.yml"}
    values |= {"job_id": run.attempts[0][0].id, "artifact_id": artifact.id, "archive_format": "zip"}
    calls = [
        ("get", ""),
        ("get", "/actions/runs"),
        ("get", "/actions/runs/{run_id}"),
        ("get", "/actions/runs/{run_id}/jobs"),
        ("get", "/actions/runs/{run_id}/attempts/{attempt_number}/jobs"),
        ("get", "/actions/runs/{run_id}/artifacts"),
        ("get", "/actions/jobs/{job_id}"),
        ("get", "/actions/jobs/{job_id}/logs"),
        ("get", "/actions/artifacts/{artifact_id}/{archive_format}"),
        ("get", "/actions/workflows"),
        ("get", "/actions/workflows/{workflow_id}"),
        ("post", "/actions/workflows/{workflow_id}/dispatches"),
        ("post", "/actions/jobs/{job_id}/rerun"),
    ]
    validated = 0
    for method, tail in calls:
        path = "/repos/{owner}/{repo}" + tail
        body = {"ref": "main", "inputs": {}, "return_run_details": True} if method == "post" else None
        headers = {"Authorization": f"Bearer {github.token}"}
        reply = requests.request(
            method, github.url + path.format(**values), json=body, headers=headers, allow_redirects=False
        )
        assert reply.status_code < 400, path
        if content := description["paths"][path][method]["responses"][str(reply.status_code)].get("content"):
            schema = content["application/json"]["schema"] | {"components": description["components"]}
            assert [error.message for error in OAS30Validator(schema).iter_errors(reply.json())] == [], path
            validated += 1
    assert validated == len(calls) - 2  # the two downloads are redirects
