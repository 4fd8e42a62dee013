import shutil
import subprocess
from pathlib import Path

import pytest

from collectors.signatures import error_size, read_signature
from tests.support.signatures import JAVA, check_message

MESSAGES = {
    "hamcrest": (
        JAVA.format(
            "java.lang.AssertionError: \nExpected: a numeric value within <0.1> of <1.0>\n but: <1.5> differed"
        ),
        {"kind": "tolerance", "atol": 0.1, "actual": (1.5,)},
    ),
    "junit 4": (
        JAVA.format("java.lang.AssertionError: expected:<1.0E-8> but was:<2.0E-8>"),
        {"kind": "tolerance", "actual": (2e-8,), "file": "a/b/SumTest.java", "line": 12, "function": "adds"},
    ),
    "junit 5": (JAVA.format("org.opentest4j.AssertionFailedError: expected: <1.0> but was: <NaN>"), {"kind": "nan"}),
    "testng": (JAVA.format("java.lang.AssertionError: expected [1] but found [2]"), {"kind": "exact"}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)


CHECKS = {
    "assertThat(1.5f).isCloseTo(1f, within(0.1f))": ("tolerance", 0.5),
    "assertThat(15L).isCloseTo(10L, within(1L))": ("tolerance", 5),
    "assertThat(1.5).isCloseTo(1.0, withinPercentage(10))": ("tolerance", 0.5),
    "assertThat(Double.NaN).isCloseTo(1.0, withinPercentage(10))": ("nan", None),
    "assertThat(3).isEqualTo(4)": ("exact", 1),
    "assertThat(new double[] {Double.NaN}).containsExactly(new double[] {1}, within(0.1))": ("nan", None),
    "Assert.assertEquals(1.5, 1.0, 0.1)": ("tolerance", 0.5),
    "Assert.assertEquals(Double.NEGATIVE_INFINITY, 1.0, 0.1)": ("nan", None),
    "Assert.assertEquals(java.util.List.of(1), java.util.List.of(1, 2))": ("shape", None),
    "MatcherAssert.assertThat(1.5, Matchers.closeTo(1.0, 0.1))": ("tolerance", 0.5),
    "MatcherAssert.assertThat(3L, Matchers.is(4L))": ("exact", 1),
    "MatcherAssert.assertThat(Float.NaN, Matchers.is(4f))": ("nan", None),
}
JARS = [Path("/usr/share/java", f"{name}.jar") for name in ("assertj-core", "testng", "hamcrest")]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("javac") or not all(map(Path.exists, JARS)), reason="needs a JDK and three jars")
def test_java(tmp_path):
    tries = (
        f"try {{ {check}; }} catch (Error e) {{ e.printStackTrace(); System.err.print('@'); }}" for check in CHECKS
    )
    (tmp_path / "OpsTest.java").write_text(
        "import static org.assertj.core.api.Assertions.*; import org.hamcrest.*; import org.testng.Assert;\n"
        f"public class OpsTest {{ public static void main(String[] unused) {{ {' '.join(tries)} }} }}"
    )
    command = ["java", "-cp", ":".join(map(str, JARS)), "OpsTest.java"]
    traces = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr.split("@")[:-1]
    found = map(read_signature, traces)
    assert dict(zip(CHECKS, ((signature.kind, error_size(signature)) for signature in found), strict=True)) == CHECKS
