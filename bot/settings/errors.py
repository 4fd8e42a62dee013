"""Puts pydantic's complaints about a file that users write into words."""

from pydantic import ValidationError

MAX_COMPLAINTS = 20


def explain(error: ValidationError) -> str:
    """Lists the complaints, each by the name of its key."""
    complaints = []
    for detail in error.errors()[:MAX_COMPLAINTS]:
        key = ".".join(map(str, detail["loc"]))
        if detail["type"] == "extra_forbidden":
            complaints.append(f"unknown key {key}")
        elif detail["type"] == "missing":
            complaints.append(f"{key} is missing")
        else:
            complaints.append(f"{key} = {_shown(detail['input'])}: {detail['msg']}")
    return "; ".join(complaints)


def _shown(value: object) -> str:
    try:
        return f"{value!r:.80}"
    except (ValueError, RecursionError):  # a number of thousands of digits, or tables nested as deep
        return "..."
