"""Every language that Assay knows, and what they know together."""

import pkgutil
import re
from collections.abc import Callable
from importlib import import_module

from assay.ecosystems import languages
from assay.ecosystems.base.ecosystem import Ecosystem, Guard, ReadSettings
from assay.ecosystems.base.runner import Runner


def _found() -> list[Ecosystem]:
    names = (module.name for module in pkgutil.iter_modules(languages.__path__))
    found = (import_module(f"{languages.__name__}.{name}").ECOSYSTEM for name in names)
    return sorted(found, key=lambda each: each.order)


ECOSYSTEMS = _found()
RUNNERS: list[Runner] = [runner for each in ECOSYSTEMS for runner in each.runners]
GUARDS: list[Guard] = [each.guard for each in ECOSYSTEMS]
SUFFIXES = tuple(suffix for each in ECOSYSTEMS for suffix in each.suffixes)
INDEX_NAMES = frozenset(name for each in ECOSYSTEMS for name in each.index_names)
SECTIONS: dict[str, ReadSettings] = {n: read for g in GUARDS for n, read in g.sections.items()}

_UNKNOWN = Ecosystem("unknown")


def ecosystem_of(path: str) -> Ecosystem:
    return next((each for each in ECOSYSTEMS if path.endswith(each.suffixes)), _UNKNOWN)


def in_any_language(pattern: Callable[[Guard], str], flags: int = 0) -> re.Pattern[str]:
    """One pattern that matches what any language's does."""
    return re.compile("|".join(filter(None, map(pattern, GUARDS))) or "(?!)", flags)
