import gc
import pkgutil
import re
from importlib import import_module

import assay
from assay.lazy_regex import LazyRegex, regex


def test_it_matches_as_a_compiled_pattern_does():
    words = regex(r"^a(\w)", re.MULTILINE | re.IGNORECASE)
    assert words.findall("Ab\nac ad") == ["b", "c"]
    assert words.groups == 1


def test_every_pattern_of_assays_compiles_though_no_import_tries_it():
    for module in pkgutil.walk_packages(assay.__path__, "assay."):
        # The probes are for other processes, and take effect when imported.
        if not module.name.startswith("assay.runners.probes."):
            import_module(module.name)
    patterns = [each for each in gc.get_objects() if type(each) is LazyRegex]
    assert len(patterns) > 100
    assert all(each.scanner for each in patterns)
