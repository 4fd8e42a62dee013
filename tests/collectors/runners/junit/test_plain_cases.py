import random

import pytest

from collectors.reading import read_text
from collectors.runners.junit import plain_cases, reader
from tests.support.logs import failed, flaws
from tests.support.sample_logs import story

CASES = [
    *['<testcase classname="t.test_a.TestB" name="test_{}[a b>c]" time="0.5" />'] * 40,
    '<testcase classname="t.test_a" name="test_{}"></testcase>\n  ',
    '<testcase classname="t.test_a" name="test_again"/>',
    '<testcase classname="t.test_a" name="test_again"><failure message="odd"/></testcase>',
    '<testcase classname="t.test_a" name="test_{}[a&amp;é]"/>',
    '<testcase classname="Sum.Big" name="Sum.Big"/>',
    '<testcase classname="" name="test_{}"/>',
    '<testcase classname="t.test_a" name="test_{}"><skipped/></testcase>',
    '<testcase name="adds{}" classname="org.SumTest" time="1"/>',
]
ROW = "".join(f'<testcase classname="t.test_a" name="test_{number}"/>' for number in range(30))


@pytest.mark.parametrize("seed", range(8))
def test_rows_taken_in_bulk_give_what_the_parser_does(seed, monkeypatch):
    chance = random.Random(seed)
    cases = [CASES[-1]] * 200 + CASES[-4:] if seed == 0 else chance.choices(CASES, k=400)
    xml = f'<testsuite name="pytest">{"".join(case.format(n) for n, case in enumerate(cases))}</testsuite>'
    monkeypatch.setattr(reader, "BLOCK", chance.choice([3000, 100_000]))
    in_bulk = read_text(xml)
    monkeypatch.setattr(plain_cases.PlainCases, "take_from", lambda self, block: block)
    assert story(in_bulk) == story(read_text(xml))


@pytest.mark.parametrize("holder", ["<!-- {} -->", "<system-out><![CDATA[{}]]></system-out>"])
def test_cases_that_are_only_quoted_are_no_passes(holder):
    failing = '<testcase classname="t.test_a" name="test_1"><failure message="odd"/></testcase>'
    report = read_text(f"<testsuite>{failing}{holder.format(ROW)}</testsuite>")
    assert (report.passed, list(failed(report))) == ((), ["t.test_a::test_1"])


def test_the_limit_on_cases_counts_them(monkeypatch):
    monkeypatch.setattr(reader, "MAX_CASES", 20)
    assert flaws(read_text(f"<testsuite>{ROW}</testsuite>")) == {"unreadable"}
