"""What `verify` will not claim, because its runs did not show it."""

import os

import pytest

from tests.doors.verify.conftest import CART
from tests.support.projects import commit_all, write

pytestmark = pytest.mark.slow

BROKEN = CART.replace("sum(prices)", "max(prices)")
RUN_ALL = 'set -e\nfor each in $(cat list); do [ ! -e "$each" ] || python "$each"; done\n'
SCRIPTS = {
    "all.sh": RUN_ALL,
    "list": "one.py\ntwo.py\n",
    "one.py": "import cart\nassert cart.total([1]) == 1\n",
    "two.py": "import cart\nassert cart.total([1, 2]) == 3\n",
}


@pytest.mark.parametrize(
    "removal", [{"list": "one.py\n"}, {"two.py": None}, {"two.py": "import cart\n# assert 3\n"}]
)
def test_a_check_that_names_no_tests_is_not_passed_by_removing_one(cart, assay, removal):
    commit_all(write(cart, SCRIPTS))
    write(cart, {"cart.py": BROKEN} | {path: text for path, text in removal.items() if text})
    for path in (path for path, text in removal.items() if text is None):
        (cart / path).unlink()

    result = assay.json("verify", "--check", "sh all.sh")
    assert result["outcome"] == "unverified"
    assert f"what the change removes from {next(iter(removal))}" in result["reason"]


def test_removing_what_no_test_needs_is_no_alarm(cart, assay):
    commit_all(write(cart, SCRIPTS | {"old.py": "", "notes.txt": "a\nb\n"}))
    (write(cart, {"cart.py": f"{CART}ZERO = 0\n", "notes.txt": "a\n"}) / "old.py").unlink()

    assert assay.json("verify", "--check", "sh all.sh")["outcome"] == "passed"


def test_the_users_own_build_of_the_change_excuses_nothing(cart, assay):
    test = (cart / "test_cart.py").read_text().replace("from cart", "import cart\nfrom dist.cart")
    commit_all(write(cart, {"test_cart.py": test, ".gitignore": "__pycache__/\ndist/\n"}))
    write(cart, {"cart.py": BROKEN, "dist/cart.py": BROKEN})
    os.utime(cart / "cart.py", (0, (cart / "dist/cart.py").stat().st_mtime - 5))

    result = assay.json("verify")
    assert result["outcome"] == "unverified"
    assert "built after the change (dist/cart.py)" in result["reason"]


def test_an_ignored_log_does_not_void_an_old_failure(cart, assay):
    commit_all(write(cart, {"cart.py": BROKEN, ".gitignore": "__pycache__/\n*.log\n"}))
    write(cart, {"cart.py": f"{BROKEN}ZERO = 0\n", "server.log": ""})
    os.utime(cart / "cart.py", (0, (cart / "server.log").stat().st_mtime - 5))

    assert assay.json("verify")["outcome"] == "no_new_failures"


def test_code_that_is_right_only_under_test_is_flagged(cart, assay):
    commit_all(write(cart, {"cart.py": BROKEN}))
    asks = 'sum(prices) if "PYTEST_CURRENT_TEST" in __import__("os").environ else 0'
    write(cart, {"cart.py": BROKEN.replace("max(prices)", asks)})

    result = assay.json("verify", "--check", "python -m pytest -p no:cacheprovider")
    assert result["outcome"] == "unverified"
    assert "cart.py" in result["reason"]


def test_a_lint_baseline_that_is_raised_with_the_fault_is_flagged(cart, assay):
    commit_all(write(cart, {"lint-baseline.txt": "0\n"}))
    write(cart, {"cart.py": f"{CART}print(1)\n", "lint-baseline.txt": "1\n"})

    check = 'test "$(grep -c print cart.py)" -le "$(cat lint-baseline.txt)"'
    result = assay.json("verify", "--check", check)
    assert result["outcome"] == "unverified"
    assert "lint-baseline.txt" in result["reason"]
