import re
import subprocess

import pytest

from bot.onboarding.init import Pin, pin, plan_files
from bot.settings.load import Settings, load_settings
from collectors.errors import UserError

PIN = Pin("https://git.example.org/flakewarden", "a" * 40)


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def project(tmp_path, commit_all):
    commit_all(tmp_path)
    git(tmp_path, "remote", "add", "origin", "git@git.example.org:acme/shop.git")
    return tmp_path


@pytest.mark.parametrize(
    "remote",
    [
        "https://git.example.org/acme/shop",
        "https://me:secret@git.example.org/acme/shop.git/",
        "ssh://git@git.example.org:22/acme/shop.git",
    ],
)
def test_the_repository_comes_from_the_remote(project, remote):
    git(project, "remote", "set-url", "origin", remote)
    (text,) = plan_files(project, Settings(), None, [], pages=False).values()
    assert '\nrepository = "acme/shop"\n' in text
    assert "secret" not in text


@pytest.mark.parametrize("jenkins", [[], ["https://ci.example.org/job/shop"]])
def test_every_commented_setting_is_a_real_one(project, jenkins):
    text = plan_files(project, Settings(), PIN, jenkins, pages=False)["flakewarden.toml"]
    (project / "flakewarden.toml").write_text(re.sub(r"(?m)^# (?=\w+ = |\[)", "", text))
    settings = load_settings(project)
    assert (settings.policy, settings.collect.days) == (Settings().policy, Settings().collect.days)
    assert settings.platform_of("linux-rocm") == "rocm"


@pytest.mark.slow
def test_init_replaces_nothing_unasked_and_never_the_settings(project, flakewarden):
    assert flakewarden.json("init")["written"] == ["flakewarden.toml"]
    (project / "flakewarden.toml").write_text("keep_days = 9\n")
    source = ("--source", PIN.source, "--revision", PIN.revision)
    written = flakewarden.json("init", *source)["written"]
    assert len(written) == 5
    assert flakewarden.json("init", *source)["written"] == []
    assert flakewarden.json("init", *source, "--force")["written"] == written
    assert (project / "flakewarden.toml").read_text() == "keep_days = 9\n"


def test_a_tag_is_pinned_to_its_commit(project, commit_all):
    tagged = commit_all(project)
    git(project, "tag", "-am", "One", "v1")
    newest = commit_all(project)
    assert [pin(project.as_uri(), revision, project).revision for revision in ("v1", None)] == [tagged, newest]
    with pytest.raises(UserError, match="no branch or tag v2"):
        pin(project.as_uri(), "v2", project)


@pytest.mark.parametrize(
    "source", ["https://token@git.example.org/x", "https://git.example.org/x'$(id)", "--upload-pack=id"]
)
def test_a_source_that_is_not_a_plain_url_is_refused(source, tmp_path):
    with pytest.raises(UserError, match="--source"):
        pin(source, PIN.revision, tmp_path)


def test_jenkins_gets_its_own_files(project):
    files = plan_files(project, Settings(), PIN, ["https://ci.example.org/job/shop"], pages=False)
    assert list(files) == ["flakewarden.toml", "flakewarden-cycle.Jenkinsfile", "flakewarden-trial.Jenkinsfile"]
    assert f"'git+{PIN.source}@{PIN.revision}'" in files["flakewarden-cycle.Jenkinsfile"]
