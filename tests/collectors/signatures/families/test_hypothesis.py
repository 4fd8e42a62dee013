import pytest

from tests.support.signatures import check_message

CHECK = "hypothesis.errors.FailedHealthCheck: "
MESSAGES = {
    "slow data": (f"{CHECK}Data generation is extremely slow: Only produced 4 valid examples", {"kind": "timeout"}),
    "slow input": (f"{CHECK}Input generation is slow: Hypothesis only generated 4 valid inputs", {"kind": "timeout"}),
    "a filter": (f"{CHECK}It looks like this test is filtering out a lot of inputs.", {"kind": "other"}),
    "no word of the failure": (
        "hypothesis.errors.Flaky: Hypothesis test_sort(words=['x']) produces unreliable results",
        {"only_a_wrapper": True},
    ),
    "several": ("hypothesis.errors.MultipleFailures: Hypothesis found 3 distinct failures.", {"other_failures": 1}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
