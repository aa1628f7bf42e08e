import pytest

from assay.ecosystems.detect import detect
from assay.ecosystems.linters import offers
from tests.integration.ecosystems.support import places, read
from tests.support import projects


def offered(root, files):
    return {offer.check.name: offer for offer in offers(projects.write(root, files), detect(root))}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": "[project]\nname = 'black'", "package.json": "{"}, []),
        ({"pyproject.toml": "\ufeff[tool.ruff]\r\n[tool.pyright]\r\n"}, ["ruff", "pyright"]),
        ({".pre-commit-config.yaml": "- id: ruff-format\n- id: mypy\n"}, ["ruff-format", "mypy"]),
        ({"setup.cfg": "[flake8]", "Makefile": "lint:\n\tblack --check a"}, ["black", "flake8"]),
        ({"biome.json": "", "tsconfig.json": "", ".prettierrc": ""}, ["prettier", "biome", "tsc"]),
        ({"package.json": '{"scripts": {"lint": "eslint src"}}', ".eslintrc": ""}, ["lint"]),
        ({"package.json": '{"scripts": {"lint": "eslint --fix"}}', ".eslintrc": ""}, ["eslint"]),
        ({"go.mod": "", "Cargo.toml": ""}, ["cargo-fmt", "clippy", "go-vet", "gofmt"]),
    ],
)
def test_the_projects_own_files_decide_what_is_offered(root, files, expected):
    assert list(offered(root, files)) == expected


@pytest.mark.parametrize(
    ("key", "run"), [("files", "mypy --no-pretty"), ("x", "mypy --no-pretty .")]
)
def test_mypy_keeps_the_files_that_it_was_given(root, key, run):
    files = {"pyproject.toml": f"[tool.mypy]\nstrict = true\n{key} = ['a']\n[b]\nfiles = 1"}
    assert offered(root, files)["mypy"].check.run == run


def test_a_script_that_the_tests_run_is_known_with_its_fix(root):
    scripts = '"test": "npm run lint && jest", "lint": "eslint .", "lint:fix": "eslint --fix ."'
    offer = offered(root, {"package.json": f'{{"scripts": {{{scripts}}}}}'})["lint"]
    assert (offer.run_by, offer.check.fix) == ("node", "npm run lint:fix")


@pytest.mark.parametrize(
    "line",
    [
        "Would reformat: src/a.x",
        "would reformat /project/src/a.x",
        "[warn] src/a.x",
        "diff src/a.x.orig src/a.x",
        "Diff in /project/src/a.x:7:",
    ],
)
def test_each_unformatted_file_is_a_failure_of_its_own(root, line):
    assert list(places(read(root, line))) == ["src/a.x: not formatted"]
