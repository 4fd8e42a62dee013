import subprocess
from datetime import UTC, datetime

import pytest

from bot.skips import ages
from tests.support.skips import Project


def test_a_skip_tells_its_tests_reason_and_issue(tmp_path):
    text = """
        class TestNN:
            def setUp(self):
                if IS_ROCM:  # see #12
                    self.skipTest("wrong sums")

            @skipIfRocm(msg="flaky, https://example.org/issues/3.")
            def test_pad(self): ...

            def test_pool(self): ...

        rows = [
            ("topk", f, g, "sorted",
             types, False, "skipIfRocm:HalfTensor,ByteTensor"),
        ]
        OpInfo("lerp", skips=[DecorateInfo(skipIfRocm, "TestCommon", "test_out")])
    """
    found = [
        (skip.line, skip.idiom, skip.tests, skip.issue, skip.flaky, skip.parts)
        for skip in Project(tmp_path, {"test_nn.py": text}).skips()
    ]
    assert found == [
        (3, "body", ("TestNN::test_pad", "TestNN::test_pool"), "#12", False, ()),
        (6, "decorator", ("TestNN::test_pad",), "https://example.org/issues/3", True, ()),
        (12, "table", ("topk_sorted",), None, False, ("HalfTensor", "ByteTensor")),
        (15, "decorate_info", ("TestCommon::test_out[lerp]",), None, False, ()),
    ]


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
    ("decorator", "platforms"),
    [
        ("skipIfXpu", ["xpu"]),
        ("skipCUDAIfRocm", ["rocm"]),
        ('skipCUDAIf(True, "x")', ["cuda"]),
        ('skipIf(TEST_CUDA, "x")', ["cuda"]),
        ('skipIf(not torch.cuda.is_available(), "x")', ["other"]),
        ('skipIf(sys.platform.startswith("win") or IS_MACOS, "x")', ["windows", "macos"]),
        ('skipIf(os.name == "nt", "x")', ["windows"]),
        ('skipIf(platform.system() == "Darwin", "x")', ["macos"]),
        ('skipIf(platform.machine() in ("arm64", "aarch64"), "x")', ["arm"]),
        ('skipIf(sys.platform != "linux", "x")', ["other"]),
        ('skip("x")', ["all"]),
        ('skipIf(not HAS_SCIPY or windows, "x")', ["other"]),
    ],
)
def test_platforms(tmp_path, decorator, platforms):
    skips = Project(tmp_path, {"test_a.py": f"@{decorator}\ndef test_a(): ..."}).skips(None)
    assert [skip.platform for skip in skips] == platforms


def test_aliases_are_followed_across_modules(tmp_path):
    files = {
        "src/lib/__init__.py": "",
        "src/lib/testing/__init__.py": "from .marks import *",
        "src/lib/testing/marks.py": """
            from ..system import red_team
            off = pytest.mark.skipif(red_team(), reason="wrong sums")
            pair = (red_team(), "fails")
            def broken(fn):
                return skipIf(red_team(), "broken")(fn)
            loop = loop
        """,
        "src/lib/system.py": "def red_team():\n    return torch.version.hip is not None",
        "tests/test_a.py": """
            import lib.testing
            from lib import testing as t
            from lib.testing import off as disabled, loop
            @disabled
            @lib.testing.broken
            @skipIf(*t.pair)
            @loop
            def test_a(): ...
        """,
    }
    skips = Project(tmp_path, files).skips()
    assert [(skip.line, skip.reason) for skip in skips] == [(4, "wrong sums"), (5, "broken"), (6, "fails")]


def test_settings_add_spellings_and_platforms(tmp_path):
    text = '@red_off\n@skipIf(RED or env.gpu() == 2, "x")\n@skip_on_tpu\n@skipIf(cpu.avx2, "x")\ndef test_a(): ...'
    spellings = {
        "rocm": {"decorators": ["red_off"], "predicates": ["RED", "env.gpu() == 2"]},
        "tpu": {"words": ["tpu"]},
    }
    platforms = {"linux-avx2": {"condition": "cpu.avx2"}, "red": {"condition": "TEST_WITH_ROCM"}}
    files = {"test_a.py": text, "vendor/test_b.py": text}
    project = Project(tmp_path, files, skips={"platforms": spellings, "exclude": ["vendor"]}, platforms=platforms)
    assert [skip.platform for skip in project.skips(None)] == ["rocm", "rocm", "tpu", "linux-avx2"]
    assert project.skips("red") == project.skips("linux-rocm6.2-py3") == project.skips("rocm")


def test_files_that_cannot_be_read_are_named(tmp_path):
    files = {"a.py": "def (:", "b.py": b"x = '\xff'", "c.py": b"\0", "d.py": "x = " + "-" * 9999 + "1"}
    files |= {"rocm_skips.json": "[", "rocm_skips.txt": "test_a".encode("utf-16")}
    listing = Project(tmp_path, files | {"test_a.py": "@skipIfRocm\ndef test_a(): ..."}).listing()
    assert [unread.file for unread in listing.unread] == list(files)
    assert len(listing.skips) == 1


def test_links_are_not_followed(tmp_path):
    project = Project(tmp_path / "project", {"../test_a.py": "@skipIfRocm\ndef test_a(): ...", "b.py": ""})
    (project.root / "test_a.py").symlink_to(tmp_path / "test_a.py")
    assert project.skips() == []


def test_ages_come_from_git_and_are_cached(tmp_path, commit_all, monkeypatch):
    origin = tmp_path / "origin"
    project, text = Project(origin), ""
    for year in (2019, 2023, None):
        text = f"@skipIfRocm\ndef test_{year}(): ...\n\n\n" + text
        project.write("test_a.py", text.replace("@skipIfRocm", f"@skipIfRocm  # {year}", 1))
        text = project.read("test_a.py")
        if year:
            monkeypatch.setenv("GIT_AUTHOR_DATE", f"{year}-01-01T00:00:00Z")
            commit_all(origin)
    expected = [None, datetime(2023, 1, 1, tzinfo=UTC), datetime(2019, 1, 1, tzinfo=UTC)]
    assert [skip.since for skip in ages.with_ages(origin, project.skips())] == expected

    subprocess.run(["git", "clone", "-q", "--depth=1", origin.as_uri(), tmp_path / "shallow"], check=True)
    shallow = Project(tmp_path / "shallow")
    assert [skip.since for skip in ages.with_ages(shallow.root, shallow.skips())] == [None, None]

    monkeypatch.setattr(ages, "_blame", None)
    assert [skip.since for skip in ages.with_ages(origin, project.skips()[1:])] == expected[1:]
