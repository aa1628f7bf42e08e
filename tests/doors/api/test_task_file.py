"""Task files, as people write and save them."""

import codecs

import pytest

from assay.core.errors import SetupError
from assay.engine.running.request import request_for

TASK = '''\
objective = """
Price a café bill.
Round to cents.
"""
criteria = "No floats"
context = ["Prices are in euros."]
targets = "test_bill.py::test_total"

[limits]
max-attempts = 3

[[checks]]
run = "pytest -q"

[[cases]]
name = "an empty bill"
file = 'shop\\bill.py'
expression = """
total(
    []
) == 0
"""
'''
SAVED = {
    "CRLF": TASK.replace("\n", "\r\n").encode(),
    "a byte order mark": codecs.BOM_UTF8 + TASK.encode(),
    "UTF-16": TASK.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": TASK.encode("cp1252"),
    "no final newline": TASK.rstrip().encode(),
}


@pytest.fixture
def load(tmp_path):
    def load(content, task=None, **options):
        file = tmp_path / "task.toml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return request_for(task, file=file, **options)

    return load


def test_every_part_is_read(load):
    request = load(TASK)

    assert request.description.objective == "Price a café bill.\nRound to cents."
    assert (request.description.criteria, request.description.context) == (
        ("No floats",),
        ("Prices are in euros.",),
    )
    assert [(check.name, check.run) for check in request.requirements.checks] == [
        ("pytest", "pytest -q")
    ]
    assert [(case.name, case.file) for case in request.requirements.cases] == [
        ("an empty bill", "shop/bill.py")
    ]
    assert request.requirements.targets == ("test_bill.py::test_total",)
    assert request.settings == {"max_attempts": 3}


@pytest.mark.parametrize("how", SAVED)
def test_however_it_was_saved(load, how):
    assert load(SAVED[how]) == load(TASK)


def test_options_add_to_its_lists_and_replace_the_rest(load):
    request = load(TASK, "Other", checks="pytest -x", cases="a.py::1", settings={"max_attempts": 9})

    assert (request.description.objective, request.settings) == ("Other", {"max_attempts": 9})
    assert [check.name for check in request.requirements.checks] == ["pytest", "pytest-2"]
    assert [case.file for case in request.requirements.cases] == ["shop/bill.py", "a.py"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "`objective` needs text"),
        ("objective = “Go”", "line 1.*straight quotes"),
        ('objective = "Go"\n[[case]]\nfile = "a.py"', "Did you mean `cases`"),
        ('objective = "Go"\ncriteria = [1]', "`criteria` should be a string"),
        ('objective = "Go"\ncases = ["a.py::1", "a.py::1 ="]', "in case 2: .* not a Python"),
        ('objective = "Go"\n[[cases]]\nfile = "a.py"', "in case 1: `expression` is missing"),
        ('objective = "Go"\ncases = "../a.py::1"', "relative to the project"),
        ('objective = "Go"\n[limits]\nmax_steps = 0', "above zero"),
        ('objective = "Go"\n[limits]\ncriteria = "x"', "in `limits`: unknown key `criteria`"),
        ('objective = "Go"\nbase_url = "http://localhost"', "unknown key `base_url`"),
    ],
)
def test_a_mistake_is_named_with_its_file(load, content, words):
    with pytest.raises(SetupError, match=rf"task\.toml.*{words}"):
        load(content)
