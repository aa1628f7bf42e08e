from assay.agent.code_blocks import edits_for
from assay.draft.matching import replace

SHAPES = """\
import math


def area(r):
    return math.pi * r


class Box:
    def size(self):
        return 1

    @property
    def name(self):
        return "box"


class Ball:
    def size(self):
        return 2
"""


def after(*blocks, files=None):
    files = dict(files or {"shapes.py": SHAPES})
    reply = "".join(f"Like this:\n```\n{block}\n```\n" for block in blocks)
    for edit in edits_for(reply, files):
        files[edit["path"]] = replace(files[edit["path"]], edit["old"], edit["new"])
    return next(iter(files.values()))


def test_the_last_change_counts_and_a_quotation_or_an_example_does_not():
    old, right = "def area(r):\n    return math.pi * r", "def area(r):\n    return math.pi * r * r"
    blocks = (old, "def area(r):\n    return 0", f"{right}\n\nprint(area(2))", old, "area(3)")
    assert after(*blocks) == SHAPES.replace(old, right)


def test_a_method_is_indented_and_the_rest_of_its_class_stays():
    assert after('def name(self):\n    return "crate"') == SHAPES.replace('"box"', '"crate"')
    assert after("class Ball:\n    def size(self):\n        return 3") == SHAPES.replace("2", "3")


def test_a_name_that_could_mean_two_functions_changes_neither():
    assert after("def size(self):\n    return 3") == SHAPES


def test_helpers_and_imports_come_along():
    block = (
        "import math\nimport os\ndef twice(r):\n    return r * r\ndef area(r):\n    return twice(r)"
    )
    text = after(block)
    assert text.startswith(
        "import math\nimport os\n\n\ndef area(r):\n    return twice(r)\n\n\ndef twice"
    )
    assert text.endswith(SHAPES.partition("class Box")[2])
    bare = {"a.py": "def f():\n    return 1\n"}
    assert after("import os\ndef f():\n    return os.sep", files=bare).startswith(
        "import os\n\ndef f"
    )


def test_other_languages_and_a_block_that_never_ends():
    files = {"sum.js": "export function sum(a, b) {\n  return a - b;\n}\n"}
    right = files["sum.js"].replace("-", "+")
    assert after(right, files=files) == right
    assert not edits_for(f"```js\n{right}", files)


def test_a_name_that_two_files_have_means_the_first():
    files = dict.fromkeys(("a.py", "copy/a.py"), "def f():\n    return 1\n")
    edits = edits_for("```\ndef f():\n    return 2\n```", files)
    assert [edit["path"] for edit in edits] == ["a.py"]
