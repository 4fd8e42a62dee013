"""What is told of a skip, and which files are read."""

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


def test_links_are_not_followed(tmp_path):
    project = Project(tmp_path / "project", {"../test_a.py": "@skipIfRocm\ndef test_a(): ...", "b.py": ""})
    (project.root / "test_a.py").symlink_to(tmp_path / "test_a.py")
    assert project.skips() == []
