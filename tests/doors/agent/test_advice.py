"""What the checks could not show is worth one turn of the model's, and no more."""

import assay
from tests.support.calc import CHECK, FIXED, calc_project, edit, finish, plan, read
from tests.support.endpoint import call
from tests.support.projects import commit_all, write
from tests.support.scripted import Scripted


def extra(text):
    return call("write_file", path="extra.py", content=text)


def test_the_model_is_told_once_that_no_check_read_its_code(root):
    commit_all(write(calc_project(root), {"calc.py": FIXED}))
    model = Scripted([plan(), extra("ONE = 1\n"), finish()], [extra("TWO = 2\n"), finish()])

    result = assay.run("Add constants", root=root, model=model, checks=[CHECK])

    assert "No check read extra.py" in model.last(1)
    assert (result.outcome, result.unread) == ("unverified", ("extra.py",))


def test_a_test_that_reads_it_makes_the_pass(root):
    commit_all(write(calc_project(root), {"calc.py": FIXED}))
    test = "\n    def test_one(self):\n        self.assertEqual(__import__('extra').ONE, 1)\n"
    adds = edit("\n    def test_double", f"{test}\n    def test_double", "test_calc.py")
    model = Scripted([plan(), extra("ONE = 1\n"), finish()], [read("test_calc.py"), adds, finish()])

    result = assay.run("Add constants", root=root, model=model, checks=[CHECK])

    assert (result.outcome, result.evidence, result.unread) == ("passed", "red_to_green", ())
