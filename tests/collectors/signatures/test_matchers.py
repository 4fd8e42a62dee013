"""gMock, AssertJ, TestNG and Hamcrest, really run. Debian's packages have them."""

import shutil
import subprocess
from pathlib import Path

import pytest

from collectors.reading import read_text
from collectors.signatures import error_size, read_signature

NEAR_BOTH = "ElementsAre(DoubleNear(1, 0.25), DoubleNear(2, 0.25))"
GMOCK = {
    "0.5, DoubleNear(1, 0.25)": ("tolerance", 0.5),
    "1.5f, FloatEq(1)": ("tolerance", 0.5),
    "double(NAN), DoubleNear(1, 0.25)": ("nan", None),
    "double(NAN), Lt(0.25)": ("nan", None),
    "V({1.5, 902}), Pointwise(DoubleNear(0.25), V({1, 2}))": ("tolerance", 900),
    "V({1.5, NAN}), Pointwise(DoubleNear(0.25), V({1, 2}))": ("nan", None),
    "V({1.0}), Pointwise(DoubleNear(0.25), V({1, 2}))": ("shape", None),
    "V(40, 1.5), Pointwise(DoubleNear(0.25), V(40, 1.0))": ("tolerance", None),  # only 32 are printed
    f"V({{1, 2.5}}), {NEAR_BOTH}": ("tolerance", 0.5),
    f"V({{1, NAN}}), {NEAR_BOTH}": ("nan", None),
    f"V(), {NEAR_BOTH}": ("shape", None),
    "V({1.5, 3}), Each(DoubleNear(1, 0.25))": ("tolerance", 2),
}
JAVA = {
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


@pytest.mark.skipif(not shutil.which("g++") or not Path("/usr/include/gmock").exists(), reason="needs g++ and gMock")
def test_gmock(tmp_path):
    head = "#include <gmock/gmock.h>\n#include <cmath>\nusing namespace testing; using V = std::vector<double>;\n"
    tests = (f"TEST(M, T{number:02}) {{ EXPECT_THAT({check}); }}\n" for number, check in enumerate(GMOCK))
    (tmp_path / "ops.cc").write_text(head + "".join(tests))
    subprocess.run(["g++", "ops.cc", "-lgmock_main", "-lgmock", "-lgtest", "-pthread"], cwd=tmp_path, check=True)
    log = subprocess.run(["./a.out"], cwd=tmp_path, capture_output=True, text=True).stdout
    found = [each.failures[0].signature for each in sorted(read_text(log).results, key=lambda each: each.test)]
    assert dict(zip(GMOCK, ((each.kind, error_size(each)) for each in found), strict=True)) == GMOCK


@pytest.mark.skipif(not shutil.which("javac") or not all(map(Path.exists, JARS)), reason="needs a JDK and three jars")
def test_java(tmp_path):
    tries = (f"try {{ {check}; }} catch (Error e) {{ e.printStackTrace(); System.err.print('@'); }}" for check in JAVA)
    (tmp_path / "OpsTest.java").write_text(
        "import static org.assertj.core.api.Assertions.*; import org.hamcrest.*; import org.testng.Assert;\n"
        f"public class OpsTest {{ public static void main(String[] unused) {{ {' '.join(tries)} }} }}"
    )
    command = ["java", "-cp", ":".join(map(str, JARS)), "OpsTest.java"]
    traces = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr.split("@")[:-1]
    found = map(read_signature, traces)
    assert dict(zip(JAVA, ((each.kind, error_size(each)) for each in found), strict=True)) == JAVA
