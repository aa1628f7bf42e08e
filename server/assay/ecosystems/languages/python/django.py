"""Django's `manage.py test`, which is unittest underneath unless the project has said otherwise."""

from dataclasses import replace

from assay.ecosystems.languages.python import unittest

RUNNER = replace(
    unittest.RUNNER,
    starts=r"(?:python[\d.]* )?\S*manage\.py test",
    printed={},
    exclusive=False,
    takes_test_files=False,
)
