"""Whether a skip states a defect or a capability."""

import pytest

from bot.skips.select import choose, why_not_try
from tests.support.skips import Project


@pytest.mark.parametrize(
    ("decorator", "stance"),
    [
        ("skipIfRocm", "unexplained"),
        ('skipIf(torch.version.hip is not None, "Skipped on ROCm!")', "unexplained"),
        ('skipIf(IS_ROCM, "hipFFT is buggy")', "defect"),
        ('skipIf(IS_ROCM and dtype == half, "fails")', "defect"),
        ('skipIf(IS_ROCM or cuda_version < 12, "fails")', "defect"),
        ('skipIf(IS_ROCM, "needs investigation")', "defect"),
        ('skipIf(IS_ROCM, "different plan sizes")', "unclear"),
        ('skipIf(IS_ROCM, "not yet supported")', "capability"),
        ("skipIfRocmVersionLessThan((6, 0))", "capability"),
        ("skipIfRocmArch(MI300)", "capability"),
        ('skipIf(IS_ROCM and version < 402, "fails")', "capability"),
        ('skipIf(is_MI300(), "fails")', "capability"),
        ('skipIf(IS_ROCM, "requires gfx950")', "capability"),
        ('skipIf(IS_ROCM, "needs 4 devices")', "capability"),
        ('skipIf(IS_ROCM, "PTX fails to load")', "capability"),
        ('skipIf(IS_ROCM, "CUDA only")', "capability"),
        ('skipIf(IS_ROCM, "flaky: it hangs")', "capability"),
        ('skipIf(IS_ROCM, "flakewarden: it hangs")', "defect"),
        ('skipIf(IS_ROCM, "not yet supported")  # flakewarden: trial', "defect"),
        ('skipIf(IS_ROCM, "fails")  # flakewarden: keep', "capability"),
        ('skipIf(IS_ROCM, "fails for good")', "capability"),
        ('skipIf(IS_ROCM, "not supported for now")', "defect"),
    ],
)
def test_stance(tmp_path, decorator, stance):
    settings = {"keep": ["* for good"], "trial": ["* for now"]}
    [skip] = Project(tmp_path, {"test_a.py": f"@{decorator}\ndef test_a(): ..."}, skips=settings).skips()
    assert (skip.stance, skip.worth_a_trial) == (stance, stance in ("defect", "unexplained"))


@pytest.mark.parametrize(
    ("decorator", "stance", "is_tried_unnamed"),
    [
        ('skipIf(is_complex, "Known failure; see #9")', "defect", False),
        ('skipIf(is_complex, "too slow")', "unclear", False),
        ('skipIf(is_complex, "fails, and hangs")', "capability", False),
        ('skipIf(not HAS_SCIPY, "SciPy")', "capability", False),
        ('skipIf(is_complex, "flaky")', "defect", True),
        ('skipIf(is_complex, "too slow")  # flakewarden: trial', "defect", True),
    ],
)
def test_a_skip_of_no_platform_has_the_stance_of_its_reason(tmp_path, decorator, stance, is_tried_unnamed):
    Project(tmp_path, {"flakewarden.toml": "", "test_a.py": f"@{decorator}\ndef test_a(): ..."})
    in_file = choose([f"{tmp_path}/test_a.py"], "other")
    [skip] = in_file.listing.skips
    assert (skip.stance, skip.worth_a_trial) == (stance, False)
    assert (why_not_try(skip, in_file) is None) == is_tried_unnamed
    by_line = choose([f"{tmp_path}/test_a.py:1"], "other")
    assert (why_not_try(skip, by_line) is None) == (stance != "capability")
