"""Input that nobody should send. Each function takes a size in bytes, and gives files by name."""

import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile

from tests.support.logs import pytest_log

RED = pytest_log(["test_a"], ["test_b"]).encode()
HEAD = b"=" * 20 + b" test session starts " + b"=" * 20 + b"\n"
SKIPPED = b"import numpy as np\nimport pytest\n\n\n@pytest.mark.skipif(%b, reason='rocm')\ndef test_a():\n    %b\n"
CLOSE = b"np.testing.assert_allclose(1, 2, rtol=%b)"


def repeated(unit, size):
    return unit * (size // len(unit))


def numbered(unit, size):
    return b"".join(unit % number for number in range(size // (len(unit) + 4)))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files, links=()):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, target in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def nested(pack, depth):
    content = RED
    for _ in range(depth):
        content = pack(content)
    return content


def entity_bomb(_size):
    entities = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 12))
    body = '<testsuite><testcase name="&e11;">&e11;</testcase></testsuite>'
    return f'<?xml version="1.0"?><!DOCTYPE testsuite [<!ENTITY e0 "ha">{entities}]>{body}'.encode()


def zip_bomb(size):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("one.log", "w", force_zip64=True) as member:
            member.write(bytes(size // 10))
        archive.filelist *= 1000  # every entry points at the same bytes
    return packed.getvalue()


def tar_header_bomb(size):
    """A member's long name is the one thing that a tar reader holds whole."""
    header = tarfile.TarInfo("././@LongLink")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, size
    return gzip.compress(header.tobuf(tarfile.GNU_FORMAT) + b"a" * size + bytes(-size % 512) + tarred({"a": RED}), 1)


def in_case(inner):
    return b'<testsuite><testcase classname="a" name="b">%b</testcase></testsuite>' % inner


LOGS = {
    "line.log": lambda size: b"a" * size,
    "line-of-dots.log": lambda size: HEAD + b"tests/test_a.py " + b"." * size,
    "line-in-failure.log": lambda size: RED.replace(b"assert 3 == 4", b"assert " + repeated(b"[1e-5, ", size)),
    "escapes.log": lambda size: HEAD + repeated(b"\x1b[\x1b]", size // 10),
    "empty-lines.log": lambda size: HEAD + b"\n" * (size // 40),
    "noise.log": lambda size: random.Random(0).randbytes(size // 4),
    "sessions.log": lambda size: repeated(RED, size // 40),
    "stages.log": lambda size: numbered(b"[s%d] === test session starts ===\n", size // 10),
    "prefixes.log": lambda size: numbered(b"%d@ x: === test session starts ===\nplain\n\n\n", size // 10),
    "margins.log": lambda size: repeated(
        b"> === test session starts ===\n> \n> === 1 passed in 1.0s ===\nx\n", size // 40
    ),
    "labelled.log": lambda size: b"[a] " + HEAD.replace(b"\n", b"\n[a] ") + repeated(b"\n[a] some output", size // 4),
    "landmarks.log": lambda size: repeated(b"a: b > FAIL PASS ... passed: " * 3 + b"\n", size // 4),
    "failures.log": lambda size: HEAD + numbered(b"tests/test_a.py::test_%d FAILED\n", size // 10),
    "text.xml": lambda size: in_case(b"<failure>%b</failure>" % (b"a" * size)),
    "attribute.xml": lambda size: in_case(b'<failure message="%b"/>' % (b"a" * size)),
    "attributes.xml": lambda size: in_case(b"<failure %b/>" % numbered(b'a%d="" ', size // 4)),
    "noise.xml": lambda size: b"<testsuite>" + random.Random(0).randbytes(size // 4),
    "failures.xml": lambda size: (
        b"<testsuite>%b</testsuite>"
        % numbered(b'<testcase name="t%d"><failure>E   assert 1</failure></testcase>', size // 10)
    ),
    "one-test-failing-on.xml": lambda size: in_case(repeated(b"<failure>E   assert 1</failure>", size // 10)),
    "entities.xml": entity_bomb,
    "deep.xml": lambda size: repeated(b"<testsuite>", size // 10),
    "bomb.zip": zip_bomb,
    "bomb.log.gz": lambda size: gzip.compress(bytes(size // 10)) * 1000,
    "bomb.log.bz2": lambda size: bz2.compress(bytes(size // 10)) * 1000,
    "bomb.log.xz": lambda size: lzma.compress(bytes(size // 10), preset=0) * 1000,
    "bomb-of-bzip2.zip": lambda size: zipped({"one.log": bytes(size)}, zipfile.ZIP_BZIP2),
    "long-name.tar.gz": tar_header_bomb,
    "climbing.zip": lambda _: zipped({"../escaped.log": RED, "a/../../escaped.log": RED}),
    "climbing.tar": lambda _: tarred({"../escaped.log": RED, "up/escaped.log": RED}, links=[("up", "..")]),
    "deep.zip": lambda _: nested(lambda inner: zipped({"inner.zip": inner}), 50),
    "deep.log.gz": lambda _: nested(gzip.compress, 50),
}

SOURCES = {
    "line.py": lambda size: SKIPPED % (b"True", b"'%b'" % (b"a" * size)),
    "noise.py": lambda size: b"# skip assert_allclose\n" + random.Random(0).randbytes(size // 20),
    "table.py": lambda size: SKIPPED % (b"True", CLOSE % (b"[%b]" % repeated(b"1,", size // 11))),
    "statements.py": lambda size: SKIPPED % (b"True", CLOSE % b"1") + repeated(b"a\n", size // 220),
    "parentheses.py": lambda _: SKIPPED % (b"(" * 10_000 + b"True" + b")" * 10_000, CLOSE % b"1"),
    "negations.py": lambda _: SKIPPED % (b"not " * 100_000 + b"True", CLOSE % (b"-" * 100_000 + b"1")),
    "sums.py": lambda _: SKIPPED % (b"1+" * 900 + b"1", CLOSE % (b"1+" * 900 + b"1")),
    "attributes.py": lambda _: SKIPPED % (b"a" + b".a" * 100_000, CLOSE % b"1"),
    "powers.py": lambda _: SKIPPED % (b"9**9**9**9", b";".join(CLOSE % n for n in (b"9**9**9", b"1/0", b"9" * 400))),
    "largest.py": lambda size: SKIPPED % (b"True", CLOSE % (b"[%b]" % repeated(b"1,", size // 201))),
    "largest.cc": lambda size: b"TEST(A, B) { EXPECT_NEAR(a, b, 1); int t[] = {%b}; }" % repeated(b"1,", size // 201),
    "deep.cc": lambda size: (
        b"TEST(A, B) { GTEST_SKIP(); EXPECT_NEAR(a, b, %b1%b); }" % (b"(" * (size // 2000), b")" * (size // 2000))
    ),
    "unclosed.cc": lambda size: repeated(b"TEST(A, B) { if (rocm) GTEST_SKIP(); EXPECT_NEAR(a, b, ", size // 200),
    "table.cc": lambda size: b"TEST(A, B) { EXPECT_NEAR(a, b, 1); int t[] = {%b}; }" % repeated(b"1,", size // 11),
    "disabled-tests.json": lambda size: b"[" * (size // 200),
}

TOML = {
    "line": lambda size: b"repository = '%b'" % (b"a" * size),
    "noise": lambda size: random.Random(0).randbytes(size // 200),
    "arrays": lambda _: b"a = " + b"[" * 100_000,
    "tables": lambda _: b"a = " + b"{a = " * 100_000,
    "keys": lambda size: b"a." * (size // 2000) + b"a = 1",
    "digits": lambda _: b"keep_days = " + b"9" * 5000,
    "hexadecimal": lambda _: b"repository = 0x" + b"f" * 5000,
}

MANIFESTS = {
    "line": lambda size: json.dumps({"file": "a" * size}).encode(),
    "noise": lambda size: random.Random(0).randbytes(size // 200),
    "arrays": lambda _: b'{"file": ' + b"[" * 40_000 + b"]" * 40_000 + b"}",
    "shallower": lambda _: b'{"run": ' + b"[" * 960 + b"]" * 960 + b"}",
    "digits": lambda _: b'{"file": "input", "pr": %b}' % (b"9" * 5000),
    "long-path": lambda _: b'{"file": "%b"}' % (b"a" * 1999),
}


def cases():
    """Each one's file, the function that makes its content, and the commands that read it."""
    for name, make in LOGS.items():
        gate = ("gate", "--", "sh", "-c", f"cat {name}; exit 1")
        yield name, name, make, [("parse", name), ("ingest", name), *[gate] * name.endswith(".log")]
    for name, make in SOURCES.items():
        file = name if name.endswith(".json") else f"test_{name}"
        yield name, file, make, [("audit", "."), ("skips", "list", ".")]
    for name, make in TOML.items():
        yield f"settings: {name}", "flakewarden.toml", make, [("gate", "--", "true")]
        yield f"quarantine: {name}", "flakewarden-quarantine.toml", make, [("gate", "--", "true")]
    for name, make in MANIFESTS.items():
        yield f"manifest: {name}", "input", make, [("ingest", "--manifest", "input")]
