"""`assay verify` on changes that edit the checks themselves."""

from tests.doors.verify.conftest import CART, DISCOUNTED, TESTS
from tests.support.projects import commit_all, git, write

BROKEN = CART.replace("sum(prices)", "max(prices)")
COMPILES = '[[checks]]\nname = "tests"\nrun = "python -m compileall -q ."\n'


def test_a_branch_that_alters_a_check_is_judged_by_the_bases(cart, assay):
    git(cart, "branch", "start")
    commit_all(write(cart, {"cart.py": BROKEN, "assay.toml": COMPILES}))
    assay("trust", "--yes")

    assert assay.json("verify", "--base", "start")["outcome"] == "failed"
    assert assay.json("verify", "--base", "start", "--allow-test-changes")["outcome"] == "passed"

    write(cart, {"cart.py": DISCOUNTED})
    assert assay.json("verify", "--base", "start")["outcome"] == "unverified"


def test_first_settings_are_judged_by_the_detected_checks_once_trusted(root, assay):
    tests = {"tests/__init__.py": "", "tests/test_cart.py": TESTS}
    commit_all(write(root, {"cart.py": CART, **tests}))
    write(root, {"cart.py": BROKEN, "assay.toml": COMPILES})
    assay("trust", "--yes")
    result = assay.json("verify")
    assert (result["outcome"], len(result["checks"])) == ("unverified", 1)

    (root / "assay.toml").unlink()
    assay("trust", "--yes")
    write(root, {"assay.toml": COMPILES})
    assert assay.json("verify")["outcome"] == "failed"

    write(root, {"cart.py": CART})
    assert assay.json("verify")["outcome"] == "passed"


def test_trust_does_not_need_the_default_branchs_files(root, assay):
    git(commit_all(write(root, {"cart.py": CART, "demo.gif": "large"})), "branch", "-M", "main")
    blob = git(root, "rev-parse", "HEAD:demo.gif").strip()
    git(root, "switch", "-c", "feature")
    git(root, "rm", "demo.gif")
    commit_all(write(root, {"assay.toml": COMPILES}))
    (root / ".git/objects" / blob[:2] / blob[2:]).unlink()

    assert "Trusted." in assay("trust", "--yes").stdout


def test_in_ci_a_branch_that_brings_its_own_check_is_judged_by_the_bases(root, assay):
    tests = {"tests/__init__.py": "", "tests/test_cart.py": TESTS}
    git(commit_all(write(root, {"cart.py": CART, **tests})), "branch", "-M", "main")
    git(root, "switch", "-c", "feature")
    commit_all(write(root, {"cart.py": BROKEN, "assay.toml": COMPILES}))

    assert "From the default branch" in assay("trust", "--yes").stdout
    assert assay.json("verify", "--base", "main")["outcome"] == "failed"


def test_an_added_check_is_no_alarm(cart, assay):
    added = COMPILES.replace("tests", "syntax")
    write(cart, {"assay.toml": (cart / "assay.toml").read_text() + added})
    assay("trust", "--yes")

    result = assay.json("verify")

    assert (result["outcome"], len(result["checks"])) == ("passed", 2)


def test_unstaged_settings_do_not_judge_what_is_staged(cart, assay):
    git(write(cart, {"cart.py": BROKEN}), "add", "cart.py")
    write(cart, {"assay.toml": COMPILES})
    assay("trust", "--yes")

    assert assay.json("verify", "--staged")["outcome"] == "failed"
