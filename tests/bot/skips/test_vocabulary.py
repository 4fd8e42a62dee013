"""The spellings that a project's settings add."""

from tests.support.skips import Project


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
