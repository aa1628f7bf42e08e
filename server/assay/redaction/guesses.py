"""Whether a value looks like a real secret, a placeholder or ordinary text."""

import re

_TOKEN = re.compile(r"[\w+/=.-]{16,}")
_AWS_SECRET = re.compile(r"(?!(?:.*/){4})(?=.*\d)(?=.*[A-Z])[A-Za-z0-9+/]{40}")
_TEMPLATE = re.compile(
    r"\$\{\w|^\$\(|^[#$]?\{.*\}$|^<.*>$|^\[.*\]$|^\$[A-Za-z_]+$|^%.*%$|^%[sv]$|^%\(|^[*.…]+$"
)
_STAND_IN = re.compile(
    r"""(?ix) (?: test(?:ing)? | dummy | fake | example | sample | change(?:me|this) | placeholder
    | pass(?:w(?:or)?d)? | pwd? | secret | key | token | api | your | my | some | here | the | not
    | postgres(?:ql)? | mysql | mongo | redis | minio | root | admin | guest | user(?:name)?
    | db | dev | local | ci | foo | bar | redacted | true | false | none | null | x{3,}+ | [_.-] )+
    (?: 1 | 123 | 1234 )?"""
)
_MADE_UP = re.compile(r"(?i)example|dummy|fake|your|x{6}|0{8}|\*{4}")


def is_distinctive(value: str) -> bool:
    """Whether it can be redacted anywhere. A plain word or number also occurs all over the code."""
    if value.isalpha() or value.replace(".", "").isdigit():
        return len(value) >= 12
    return len(value) >= 6 and not is_path(value) and not value.startswith("${")


def is_path(value: str) -> bool:
    return value.startswith(("/", "./", "~/")) and not _AWS_SECRET.fullmatch(value)


def is_template(value: str) -> bool:
    """Whether it is filled in later, as `${PASSWORD}` and `<password>` are."""
    return bool(_TEMPLATE.search(value))


def is_placeholder(value: str) -> bool:
    """Whether it is a template's variable, or a password such as `changeme` or `postgres`."""
    return is_template(value) or (len(value) < 60 and bool(_STAND_IN.fullmatch(value)))


def is_made_up(token: str) -> bool:
    """Whether a token with a real one's shape is plainly an example from a manual."""
    return bool(_MADE_UP.search(token))


def looks_random(value: str) -> bool:
    if not _TOKEN.fullmatch(value) or is_path(value):
        return False
    longest = max(re.findall(r"[A-Za-z0-9+/]+", value), key=len, default="")
    return len(longest) >= 12 and not longest.isalpha() and any(map(str.isalpha, longest))
