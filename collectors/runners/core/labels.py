"""Labels that tell apart the lines of things that run side by side, such as `[stage] ` or `service | `."""

import re
from collections import defaultdict

from collectors.lazy_pattern import LazyPattern

_LABELS = (
    r"\[(?![ =-]|(?:INFO|WARN|WARNING|ERROR|DEBUG|Pipeline|gw\d+)\]|\d+[/%])[^\]\n]{1,120}+\](?: +\|)?",  # Jenkins, act
    r"[a-z][A-Za-z0-9_.-]{0,80}+(?: {1,60}+\||>)",  # Docker Compose, Nix
    r"[0-9][0-9]{0,5}+:",  # CTest
)
# One pattern for each kind of label. Its two groups are the label and the rest of the line.
LABELLED_LINES = tuple(LazyPattern(rf"\n({label})(?: |$)(.*)", re.M) for label in _LABELS)


def split_by_label(labelled_line: LazyPattern, text: str) -> tuple[dict[str, str], str]:
    """Gives the lines under each label, without it, and then the lines that have none."""
    parts = labelled_line.split(text)
    unlabelled, labels, lines = parts[::3], parts[1::3], parts[2::3]
    lines_by_label = defaultdict(list)
    for label, line in zip(labels, lines, strict=True):
        lines_by_label[label].append(line)
    texts = {label: "\n" + "\n".join(own_lines) for label, own_lines in lines_by_label.items()}
    return texts, "".join(unlabelled)


def labelled_text(labelled_line: LazyPattern, text: str) -> str:
    """Gives all the lines that have a label of this kind, without it."""
    return "".join("\n" + line for _, line in labelled_line.findall(text))
