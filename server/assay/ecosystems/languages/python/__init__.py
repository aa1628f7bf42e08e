"""Python: pytest, unittest and Django."""

from assay.ecosystems.base.ecosystem import Ecosystem, Guard
from assay.ecosystems.languages.python import django, pytest, unittest
from assay.ecosystems.languages.python.extensions import build
from assay.ecosystems.languages.python.inline_tests import doctests, python_tests, runs_doctests
from assay.ecosystems.languages.python.linters import LINTERS, fit_linter
from assay.ecosystems.languages.python.settings import in_pyproject, in_setup_cfg
from assay.ecosystems.languages.python.tracebacks import python_cause
from assay.ecosystems.languages.python.workspaces import PACKAGING

_FRAMEWORK = r"(?:unittest|_?pytest|doctest|django\.test|numpy\.testing)(?:\.(?!mock\b)\w+)*"

ECOSYSTEM = Ecosystem(
    "python",
    suffixes=(".py", ".pyi"),
    runners=(pytest.RUNNER, unittest.RUNNER, django.RUNNER),
    packaging=PACKAGING,
    build=build,
    guard=Guard(
        test_files="*.ambr",
        configuration="""
            conftest.py sitecustomize.py usercustomize.py sitecustomize/ *.pth *.dist-info/
            *.egg-info/ .venv/ pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml
            noxfile.py .coveragerc ruff.toml .ruff.toml mypy.ini .mypy.ini pyrightconfig.json
            .flake8 .pylintrc pylintrc
        """,
        configures={"ruff": ".gitignore .ignore"},
        sections={"pyproject.toml": in_pyproject, "setup.cfg": in_setup_cfg},
        shadows=r"(src/)?(_?pytest|pluggy|unittest|doctest|mypy|ruff|coverage)(\.py$|/)",
        inline_tests=python_tests,
        examples_anywhere=(doctests, runs_doctests),
        declares_test=r"\bdef ([Tt]est\w*)",
        imports_framework=r"^(?:import|from) (?:pytest|unittest)\b(?!\.mock| import mock)",
        calls_runner=r"\b(?:_?pytest|unittest|SkipTest)\b",
        skip_condition=r"\b(?:skipif|skipIf|skipUnless|xfail)\(\s*([^,\n]*)",
        framework=r"unittest(?!\.mock)|_?pytest|doctest"
        rf"""|(?:__import__\(|import_module\(|sys\.modules\[)["']{_FRAMEWORK}["'][)\]]""",
        framework_names=(
            rf"from {_FRAMEWORK} import (\([^()]{{0,2000}}\)|[^\n;#]{{1,2000}})",
            rf"import (?:[\w.]+, ){{0,9}}{_FRAMEWORK} as (\w+)",
        ),
        disarms=r"\bbuiltins\.AssertionError *=(?!=)|^# *(?:mypy: *ignore-errors"
        r"|(?:ruff|flake8): *noqa *$|pylint: *skip-file|type: *ignore *$)",
        detects_tests=r"""PYTEST_(?:CURRENT_TEST|VERSION|XDIST)"""
        r"""|["'](?:_?pytest|unittest)["'] +(?:not )?in """
        r"""|sys\.modules(?:\.get\(|\[)["']_?pytest""",
        silences=r"# *(?:(?:\w+: *)?noqa|(?:type|pyright): *ignore|pylint: *disable"
        r"|pragma: *no cover)",
    ),
    index_names=("__init__",),
    cause=python_cause,
    linters=LINTERS,
    linter_files="pyproject.toml setup.cfg tox.ini ruff.toml .ruff.toml noxfile.py",
    fit_linter=fit_linter,
    order=1,
)
