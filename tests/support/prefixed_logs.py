"""Logs as CI mangles them: behind prefixes, side by side, cut and damaged."""

from tests.support.fuzzing import damaged

# The prefix of line `n`. Clocks run on and grow wider, and channels change.
CHANGING = {
    "indentation": lambda n: "    ",
    "tab": lambda n: "\t",
    "quotation": lambda n: "       > ",
    "comment": lambda n: "# ",
    "teamcity": lambda n: f"[07:41:{n:02}]{' W'[n % 3 == 1]}:\t [Step 2/3] ",
    "clock and tab": lambda n: f"[14:02:{n:02}]\t",
    "syslog's time": lambda n: f"Mar {9 + n // 20:2} 08:12:{n:02} ",
    "syslog": lambda n: f"Mar 04 08:12:{n:02} builder tests[411]: ",
    "seconds": lambda n: f"{n * 37:3}s ",
    "open mpi": lambda n: f"[1,0]<{'stderr' if n % 5 == 2 else 'stdout'}>:",
    "torchrun": lambda n: "[rank0]: ",
    "srun": lambda n: " 0: ",
    "ray": lambda n: "(Worker pid=123) ",
    "glog": lambda n: f"{'IW'[n % 2]}0304 10:00:{n:02}.123456  1234 relay.py:12] ",
    "ant": lambda n: "     [exec] ",
    "turborepo": lambda n: "web:test: ",
    "logging": lambda n: f"2026-03-04 10:00:{n:02},{n:03} - {'ERROR' if n % 4 == 3 else 'INFO'} - ",
    "logging's default": lambda n: "INFO:root:",
    "gradle": lambda n: f"2026-03-04T10:00:{n:02}.123+0000 [QUIET] [system.out] ",
    "buildkit": lambda n: f"#12 {n * 3.21:.2f} ",
    "taskcluster": lambda n: f"[task 2026-03-04T10:00:{n:02}.123Z] ",
    "kernel": lambda n: f"[{n * 4.5:12.6f}] ",
    "epoch": lambda n: f"{1772618400 + n} ",
    "line numbers": lambda n: f"{n + 90:3} | ",
    "afternoon": lambda n: f"{9 + n // 20}:15:{n:02} PM: ",
    "kubernetes": lambda n: "[pod/tests-7f9c/main] ",
    "container in actions": lambda n: f"2026-03-04T10:00:{n:02}.1234567Z Mar 04 08:12:{n:02} ",
}
LABELS = ["[{}] ", "{}-1  | ", "{}> ", "[2026-03-04T10:00:00.123Z] [{}] ", "{}:test: "]


def is_red(report):
    return bool(report.unnamed_failed) or any(result.outcome == "failed" for result in report.results)


def is_clean(report):
    return not (report.results or report.unnamed_failed or report.problems)


def prefixed(text, name):
    return "".join(f"{CHANGING[name](min(number, 59))}{line}\n" for number, line in enumerate(text.splitlines()))


def interleaved(texts, label, chance):
    """Each text under its own label, with the lines of all in a random order."""
    lines = {name: text.splitlines()[::-1] for name, text in zip(("gpu", "cpu", "docs"), texts, strict=False)}
    turns = [name for name, own in lines.items() for _ in own]
    chance.shuffle(turns)
    return "".join(f"{label.format(name)}{lines[name].pop()}\n" for name in turns)


def mangled(seeds, chance):
    texts = chance.sample(seeds, chance.randint(1, 3))
    text = interleaved(texts, chance.choice(["", *LABELS]), chance)
    for name in chance.sample(list(CHANGING), chance.randint(0, 2)):
        text = prefixed(text, name)
    if chance.random() < 0.5:
        start, end = sorted(chance.randint(0, len(text)) for _ in range(2))
        text = chance.choice([text[start:], text[:end], text[start:end]])
    return damaged(text, chance, seeds)


def is_sound(report):
    named = [*report.passed, *report.skipped, *(result.test for result in report.results)]
    counts = (report.unnamed_passed, report.unnamed_skipped, report.unnamed_failed)
    return len(named) == len(set(named)) and min(counts) >= 0 and all(result.failures for result in report.results)
