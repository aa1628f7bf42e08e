"""Model-written answers to the example tasks: a plausible wrong one, and then a right one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Solution:
    right: str
    mistake: tuple[str, str]
    """The wrong answer has the second text in place of the first."""
    score: str
    """How many cases the wrong answer meets."""
    feedback: tuple[str, ...]

    @property
    def wrong(self):
        return self.right.replace(*self.mistake)


ROMAN = """\
import re

VALUES = dict(zip("IVXLCDM", (1, 5, 10, 50, 100, 500, 1000)))
STANDARD = re.compile("M{0,3}(CM|CD|D?C{0,3})(XC|XL|L?X{0,3})(IX|IV|V?I{0,3})")


def roman_to_int(text):
    if not text or not STANDARD.fullmatch(text.upper()):
        raise ValueError(f"{text!r} is no Roman numeral")
    values = [VALUES[letter] for letter in text.upper()]
    return sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0]))
"""

CENTS = """\
def split_cents(total, weights):
    if total < 0 or sum(weights) <= 0 or min(weights) < 0:
        raise ValueError("nothing to share, or nothing to share it by")
    parts = [divmod(total * weight, sum(weights)) for weight in weights]
    shares = [share for share, _ in parts]
    order = sorted(range(len(parts)), key=lambda index: -parts[index][1])
    for index in order[: total - sum(shares)]:
        shares[index] += 1
    return shares
"""

RANGES = """\
def parse_ranges(text):
    pages = set()
    for part in text.split(",") if text.strip() else []:
        first, hyphen, last = part.partition("-")
        span = range(int(first), int(last if hyphen else first) + 1)
        if not span:
            raise ValueError(f"{part!r} runs backwards")
        pages.update(span)
    return sorted(pages)


def format_ranges(pages):
    runs = []
    for page in sorted(set(pages)):
        if runs and runs[-1][1] == page - 1:
            runs[-1][1] = page
        else:
            runs.append([page, page])
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in runs)
"""

SOLUTIONS = {
    "roman": Solution(
        ROMAN,
        ("-v if v < after else v for", "abs(v) for"),
        "4 of 7",
        ('roman_to_int("XIV") == 14', "16"),
    ),
    "cents": Solution(
        CENTS,
        ("-parts[index][1]", "-weights[index]"),
        "7 of 8",
        ("split_cents(100, [4, 2, 1]) == [57, 29, 14]", "[58, 28, 14]"),
    ),
    "ranges": Solution(
        RANGES,
        ("if runs and runs[-1][1] ==", "if runs[-1][1] =="),
        "4 of 7",
        ("format_ranges([1, 2, 3, 7, 9, 10])", "Traceback", "IndexError"),
    ),
}
