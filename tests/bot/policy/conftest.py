import pytest

from bot.executors import choose
from bot.github import client
from tests.support.bot import FILES, ScriptedExecutor, World
from tests.support.github import GitHub


@pytest.fixture
def make_world(tmp_path, monkeypatch, request):
    monkeypatch.setattr(client, "PAUSES", (0, 0))

    def make(name="world", files=FILES, **options):
        (folder := tmp_path / name / "bot").mkdir(parents=True)
        github = GitHub(tmp_path / name / "origin.git", files, **options).__enter__()
        world = World(github, folder)
        request.addfinalizer(github.__exit__)
        request.addfinalizer(world.close)
        monkeypatch.chdir(folder)
        for variable, value in github.environment.items():
            monkeypatch.setenv(variable, value)
        return world

    return make


@pytest.fixture
def world(make_world):
    return make_world()


@pytest.fixture
def github(world):
    return world.github


@pytest.fixture
def executor(world, monkeypatch):
    scripted = ScriptedExecutor()
    monkeypatch.setattr(choose, "executor_for", lambda settings: scripted)
    world.settings["trials"] = {"executor": "github"}
    return scripted
