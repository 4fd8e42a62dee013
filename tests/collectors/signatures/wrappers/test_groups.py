from collectors.signatures import fingerprint
from tests.support.signatures import raised_by


def caught(check):
    try:
        check()
    except Exception as error:
        return error
    raise AssertionError("it did not fail")


def group_of(*errors):
    def fail():
        raise ExceptionGroup("tasks failed", list(errors))

    return raised_by(fail)


MISSING = caught(lambda: {}["side"])
ZERO = caught(lambda: 1 / 0)
WORDS = caught(lambda: int("x"))


def test_a_group_is_known_by_its_members_in_any_order():
    assert fingerprint(group_of(MISSING, ZERO)) == fingerprint(group_of(ZERO, MISSING))
    assert fingerprint(group_of(MISSING, ZERO)) != fingerprint(group_of(MISSING, WORDS))


def test_one_member_stands_for_its_group_and_one_of_several_never_does():
    assert fingerprint(group_of(ExceptionGroup("inner", [ZERO]))) == fingerprint(group_of(ZERO))
    assert "other_failures" not in group_of(ZERO).details
    assert group_of(ExceptionGroup("inner", [ZERO, WORDS])).details["other_failures"] == 1
    assert group_of(ZERO, ZERO).details["other_failures"] == 1
