import pytest

from collectors.platforms import without_shard


@pytest.mark.parametrize(
    ("job", "platform"),
    [
        ("test (rocm, 2/4)", "test (rocm)"),
        ("linux / test (default, 1, 5, linux.2xlarge)", "linux / test (default, linux.2xlarge)"),
        ("unit-shard-3", "unit"),
        ("gpu 2 of 4", "gpu"),
        ("test (ubuntu, 3.11)", "test (ubuntu, 3.11)"),
        ("py3.9/3.10", "py3.9/3.10"),
    ],
)
def test_a_platform_is_the_jobs_name_less_its_shard(job, platform):
    assert without_shard(job) == platform
