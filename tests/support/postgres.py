"""Empty databases for tests: a file, or a new database on the server that TEST_POSTGRES_URL names."""

import os
import uuid
from contextlib import contextmanager

import psycopg
import pytest


@contextmanager
def new_postgres_database():
    server = os.environ.get("TEST_POSTGRES_URL")
    if not server:
        pytest.skip("TEST_POSTGRES_URL names no PostgreSQL server; .ci/run starts one")
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{server.rpartition('/')[0]}/{name}"
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
