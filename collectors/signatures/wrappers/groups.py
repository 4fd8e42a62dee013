"""The members of an exception group, each of which Python prints in a box of its own."""

from dataclasses import replace
from itertools import pairwise

from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, search, split_at
from collectors.signatures.places import own_frame
from collectors.signatures.tracebacks import last_of_chain, read_python

CUES = ("+-+----------------",)

# The rule above a member. That of a group's first member has a corner, which the group captures.
_RULE = r"^E? *+\+(-\+)?-{16} (?:\d++|\.\.\.) -{16}$"
_BOTTOM = r"^E? *+\+-{36}$"
_MARGIN = r"^E? *+(?:\| ?|\+ (?=Exception Group))"


def unwrap(text: str, outer: RaisedError) -> list[RaisedError]:
    text = last_of_chain(text)
    boxes = split_at(_RULE, text)
    if not boxes:
        return []
    above = text[: boxes[0][0].start()]
    if search(r"^E {3}(?! *+[|+])", above):
        return []  # another exception's message quotes the group
    frames_of_group = _read_box(above).frames
    members = []
    for (_, box), (next_rule, _) in pairwise([*boxes, (None, "")]):
        is_a_group_itself = next_rule is not None and next_rule[1]
        if is_a_group_itself:
            continue
        member = _read_box(box)
        members.append(member if own_frame(member.frames) else replace(member, frames=frames_of_group))
    return members


def _read_box(box: str) -> RaisedError:
    inside = compiled(_BOTTOM).split(box, maxsplit=1)[0]
    return read_python(compiled(_MARGIN).sub("", inside).strip("\n"))
