"""Small pieces of wording that reasons and tables share."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short(commit: str | None) -> str:
    return commit[:10] if commit else "an unknown commit"
