import pytest

from bot.support.git import git
from bot.support.remotes import Remote, project_remote, repository_in


def clone_with(folder, **remotes):
    git(folder, "init", "-q")
    for name, address in remotes.items():
        git(folder, "remote", "add", name, address)
    return folder


@pytest.mark.parametrize(
    "address",
    [
        "https://github.com/acme/shop",
        "https://ann@github.com/acme/shop.git/",
        "ssh://git@github.com:22/acme/shop.git",
        "git@github.com:acme/shop.git",
        "git@github.com:/acme/shop",
        "work:acme/shop",
        " https://github.com/acme/shop/actions/runs/7 ",
    ],
)
def test_an_address_names_its_repository(address):
    assert repository_in(address) == "acme/shop"


@pytest.mark.parametrize("address", ["/srv/git/shop.git", "C:/git/shop", "https://example.org/acme/tools/shop.git"])
def test_a_path_or_a_subgroup_names_no_repository(tmp_path, address):
    assert project_remote(clone_with(tmp_path, origin=address)) is None


def test_in_a_forks_clone_the_project_is_upstream(tmp_path):
    clone_with(tmp_path, origin="git@github.com:ann/shop.git", upstream="https://github.com/acme/shop")
    assert project_remote(tmp_path) == Remote("upstream", "acme/shop")


def test_an_address_that_git_rewrites_is_read_as_rewritten(tmp_path):
    clone_with(tmp_path, origin="acme:shop")
    git(tmp_path, "config", "url.https://github.com/acme/.insteadOf", "acme:")
    assert project_remote(tmp_path) == Remote("origin", "acme/shop")
