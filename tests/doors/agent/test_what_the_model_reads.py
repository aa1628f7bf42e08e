"""The model is told what it needs, and no more. Turns are model-written."""

import pytest

from assay.agent.explanations import explains_test_changes
from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.support.calc import edit, finish, plan, read
from tests.support.endpoint import call
from tests.support.projects import commit_all, write

pytestmark = pytest.mark.slow

ORM = """\
def execute(sql):
    try:
        _send(sql)
    except KeyError as error:
        raise LookupError(f"no such column: {sql}") from error

def _send(sql):
    return {"id": 1}[sql]  # deep inside
"""


def project(root, files, keys):
    settings = f'[[checks]]\nname = "tests"\n{keys}\n'
    commit_all(write(root, {**files, "assay.toml": settings, ".gitignore": "lib/\n"}))
    Trust(root).trust(load_settings(root).settings.checks)


@pytest.mark.parametrize("run", ["pytest", "pytest --tb=long", "python -m unittest"])
def test_a_failure_in_a_library_shows_the_projects_own_frames(root, assay, endpoint, run):
    files = {
        "lib/site-packages/orm.py": ORM,
        "calc.py": "import orm\n\ndef orders():\n    return orm.execute('id')\n",
        "test_calc.py": "import calc, unittest\n\nclass T(unittest.TestCase):\n"
        "    def test_orders(self):\n        calc.orders()\n",
    }
    project(root, files, f'run = "{run}"\nenv = {{ PYTHONPATH = "lib/site-packages" }}')
    endpoint.script([read(), plan(), edit("'id'", "'note'"), finish()], [finish()])

    assay.json("run", "Read the note")

    told = endpoint.requests[-1].last
    assert "orm.execute('note')" in told and "LookupError: no such column: note" in told
    assert "site-packages" not in told and "deep inside" not in told


def test_an_explained_snapshot_update_costs_no_second_turn(root, assay, endpoint):
    files = {
        "web/page.txt": "Hello\n",
        "web/page.snap": "Hello\n",
        "web/test_page.py": "def test_page():\n"
        "    assert open('page.txt').read() == open('page.snap').read()\n",
    }
    project(root, files, 'run = "pytest"\ncwd = "web"')
    edits = [
        each
        for path in ("web/page.txt", "web/page.snap")
        for each in (call("read_file", path=path), call("write_file", path=path, content="Hi\n"))
    ]
    endpoint.script([plan(), *edits, finish("Say Hi. I updated the snapshot to match.")])

    result = assay.json("run", "Say Hi")

    assert "tests: pytest (it runs in web/)" in endpoint.requests[0].text
    assert (result["outcome"], len(endpoint.requests)) == ("unverified", 1)
    assert "web/page.snap" in result["reason"]


@pytest.mark.parametrize(
    ("summary", "explains"),
    [
        ("The golden files were regenerated for the new header.", True),
        ("Rename total to sum, and adjust the existing tests.", True),
        ("Neuer Text, auch in page.snap.", True),
        ("Changed add so the tests pass.", False),
        ("Fix add, and add a test. All tests pass unchanged.", False),
    ],
)
def test_only_a_summary_that_owns_up_counts(summary, explains):
    assert explains_test_changes(summary, ["web/page.snap"]) is explains
