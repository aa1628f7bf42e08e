"""Commands that the model may never run.

This guards against accidents. A shell has endless ways to disguise a command, which is why every
command also needs approval and runs in isolation.
"""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

BUILT_IN = (
    "sudo",
    "doas",
    "shutdown",
    "reboot",
    "mkfs*",
    "dd of=/dev/*",
    "rm -*[rR]* /",
    "rm -*[rR]* /[*]",
    "rm -*[rR]* ~*",
    "rm -*[rR]* $HOME*",
    "git push",
    "npm publish",
    "cargo publish",
    "twine upload",
    "uv publish",
)


def denying_rule(command: str, extra: Sequence[str]) -> str | None:
    """The first rule whose words all occur, in order, in one part of a compound command."""
    unquoted = re.sub(r"""\\\n|["'\\]""", "", command)
    parts = [part.split() for part in re.split(r"[;&|()`\n]", unquoted)]
    for rule in (*extra, *BUILT_IN):
        if (words := rule.split()) and any(_occurs(words, part) for part in parts):
            return rule
    return None


def _occurs(rule: Sequence[str], words: Sequence[str]) -> bool:
    rest = iter(words)
    program = any(fnmatchcase(word, rule[0]) or fnmatchcase(word, f"*/{rule[0]}") for word in rest)
    return program and all(any(fnmatchcase(word, wanted) for word in rest) for wanted in rule[1:])
