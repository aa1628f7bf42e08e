"""Which lines the tests run, and how that spares runs without ever changing a hunk's support."""

import re

import pytest

from assay.verdicts import likely_tests, runs
from assay.verdicts.evidence import gathering

PYTEST = "python -m pytest -q"
SHOP = """
    --- shop.py
    def price(n):
        return n

    def other(n):
        return n
    --- test_shop.py
    from shop import other, price

    def test_price():
        assert price(1) == 1

    def test_other():
        assert other(1) == 1
"""
BRANCHES = '''\
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import decimal


def price(n):
    """Prices never fall."""
    try:
        if n < 0:
            # A refund.
            raise ValueError(
                "negative",
            )
        else:
            return n
    except KeyError:
        return 0
    finally:
        if n is None:  # pragma: no cover
            print("never")


def other(n):
    return n
'''


@pytest.fixture(autouse=True)
def slow(monkeypatch):
    monkeypatch.setattr(gathering, "SLOW_SECONDS", 0)


async def passed(task):
    verdict = await task.verify(trace=True)
    assert verdict.status == "passed", verdict.reason
    return verdict


async def unrun(task):
    return await task.verifier.uncovered(task.view, await passed(task))


async def evidence(task):
    found = await task.verifier.evidence(task.view, await passed(task), 600)
    return [each for each in found.hunks if each.support != "test"]


@pytest.mark.parametrize(
    ("run", "form"),
    [
        (PYTEST, str),
        (PYTEST, lambda text: "\ufeff" + text.replace("\n", "\r\n")),
        (f"{PYTEST} -n 2 -p xdist.plugin", str),
        ("python -c 'import test_shop; test_shop.test_price()'", str),
    ],
)
async def test_only_statements_that_never_ran_are_uncovered(each_method, run, form):
    task = each_method.start(SHOP, run)
    (task.root / "shop.py").write_bytes(form((task.root / "shop.py").read_text()).encode())
    task.write("shop.py", BRANCHES)
    found = await unrun(task)
    assert found == {"shop.py": [12, 13, 17, 18]}


CHILDREN = {
    "a module": 'subprocess.check_call([sys.executable, "-c", CODE])',
    "its own environment": 'subprocess.check_call([sys.executable, "-c", CODE], env={})',
    "killed": 'subprocess.call([sys.executable, "-c", CODE + "; import os; os.abort()"])',
    "a fork": "os.waitpid(os.fork() or (exec(CODE), os._exit(0)), 0)",
    "a thread": "t = threading.Thread(target=exec, args=(CODE, {})); t.start(); t.join()",
}
UNSEEN = {
    "isolated": 'subprocess.check_call([sys.executable, "-E", "-c", CODE])',
    "read and run": 'exec(compile(open("shop.py").read(), "shop.py", "exec"), {})',
}
SCRIPTS = {
    "a script": 'subprocess.check_call([sys.executable, "shop.py"])',
    "runpy": 'runpy.run_path("shop.py", run_name="__main__")',
}


@pytest.mark.parametrize("way", [*CHILDREN, *UNSEEN, *SCRIPTS])
async def test_a_line_that_ran_elsewhere_is_never_called_uncovered(task, way):
    test = 'import os, runpy, subprocess, sys, threading\nCODE = "import shop; shop.price(-1)"\n'
    task.start(SHOP, PYTEST)
    test += f"def test_it():\n    {(CHILDREN | UNSEEN | SCRIPTS)[way]}\n"
    task.start({"test_child.py": test}, PYTEST)
    branches = "if n < 0:\n        return 0\n    if n > 9:\n        return 9\n    return n\n\ndef o"
    task.edit("shop.py", "return n\n\ndef o", branches)
    task.append("shop.py", 'if __name__ == "__main__":\n    price(-1)\n')
    expected = {"shop.py": [5] if way in SCRIPTS else [5, 11]}
    assert await unrun(task) == ({} if way in UNSEEN else expected)


@pytest.mark.parametrize(("end", "status"), [("pass", 0), ("sys.exit(3)", 3), ("1 / 0", 1)])
async def test_a_traced_script_runs_as_it_would_untraced(task, end, status):
    test = f"""
        --- tool.py
        --- test_tool.py
        import subprocess, sys

        def test_it():
            done = subprocess.run([sys.executable, "tool.py", "x"], capture_output=True, text=True)
            assert done.stdout.split() == ["__main__", "tool.py", "x", "True", "bye"]
            assert done.returncode == {status}
    """
    task.start(test, PYTEST)
    script = (
        "import atexit, os, sys\natexit.register(print, 'bye')\nif not sys.argv:\n    print(0)\n"
        f"print(__name__, *sys.argv, os.path.samefile(__file__, sys.path[0] + '/tool.py'))\n{end}\n"
    )
    task.write("tool.py", script)
    assert await unrun(task) == {"tool.py": [4]}


async def test_a_file_that_nothing_loads_is_uncovered_but_for_its_docstring(task):
    task.start(SHOP, PYTEST)
    task.edit("shop.py", "return n\n\n", "return +n\n\n")
    task.write("extra.py", '"""More.\n\nAnd more.\n"""\nX = 1\n')
    assert await unrun(task) == {"extra.py": [5]}


async def test_a_project_that_measures_coverage_keeps_its_figures(task):
    task.start(SHOP, "python -m coverage run -m pytest -q && python -m coverage report")
    task.edit("shop.py", "return n\n\n", "if n < 0:\n        return 0\n    return n\n\n")
    verdict = await passed(task)
    assert re.search(r"shop.py +6 +1 ", verdict.checks[0].output)
    assert await task.verifier.uncovered(task.view, verdict) == {"shop.py": [3]}


async def test_many_hunks_share_one_whole_run(task, monkeypatch):
    names = [f"f{n}" for n in range(8)]
    source = "".join(f"def {name}(n):\n    return n\n\n\n" for name in names)
    tests = "".join(
        f"def test_{n}():\n    assert many.{name}(1) {'== 2' if n % 2 else '> 0'}\n"
        for n, name in enumerate(names)
    )
    task.start({"many.py": source, "test_all.py": f"import many\n{tests}"}, PYTEST)
    task.write("many.py", source.replace("return n", "return n + n"))
    verdict, run, whole = await passed(task), task.isolation.run, []

    async def counted(snapshot, command):
        whole.append((command.scratch / "selection.json").read_text() == "{}")
        return await run(snapshot, command)

    await task.verifier.uncovered(task.view, verdict)
    monkeypatch.setattr(task.isolation, "run", counted)
    found = (await task.verifier.evidence(task.view, verdict, 600)).hunks

    assert [each.support for each in found] == ["untested", "needed"] * 4
    assert [each.tests for each in found[1::2]] == [
        (f"test_all.py::test_{n}",) for n in (1, 3, 5, 7)
    ]
    assert sum(whole) == 1


HIDDEN = {
    "a cached result": (
        "KEPT = []\ndef rate():\n    if not KEPT:\n        KEPT.append(<1|2>)\n    return KEPT[0]",
        "def test_a():\n    lib.rate()\ndef test_b():\n    assert lib.rate() == 2",
    ),
    "a value from import time": ("LIMIT = <1|2>", "def test_a():\n    assert lib.LIMIT == 2"),
    "the file as data": (
        "def never():\n    return <1|2>",
        "def test_a():\n    assert 'return 2' in open('lib.py').read()",
    ),
    "a docstring": (
        'def never():\n    """It is\n\n    <old|new>\n    """',
        "def test_a():\n    assert 'new' in lib.never.__doc__",
    ),
    "a script": (
        "print(<1|2>)",
        "import subprocess, sys\ndef test_a():\n"
        "    assert b'2' in subprocess.check_output([sys.executable, 'lib.py'])",
    ),
    "a wide fixture": (
        "def make():\n    return <1|2>",
        "import pytest\n@pytest.fixture(scope='session')\ndef made():\n    return lib.make()\n"
        "def test_a(made):\n    pass\ndef test_b(made):\n    assert made == 2",
    ),
}
PAIRED = {
    "a helper and its use": (
        "<|import math>\n\n\ndef keep():\n    pass\n\n\ndef one():\n    return <1|math.floor(1.5)>",
        "def test_a():\n    assert lib.one() == 1",
        ["needed", "untested"],
    ),
    "work moved between functions": (
        "def a():\n    return <1|2>\n\n\ndef b():\n    return a() * <2|1>",
        "def test_a():\n    assert lib.b() == 2",
        ["needed", "needed"],
    ),
    "values that cancel out": (
        "A = <1|2>\n\n\nKEEP = 0\n\n\nB = A * <2|1>",
        "def test_a():\n    assert lib.B == 2",
        ["needed", "needed"],
    ),
}
RATES = "def rate():\n    return <1|4>\n\n\ndef factor():\n    return <8|2>\n\n\n"
KEEPS = "def {0}():\n    if {1} not in KEPT:\n        KEPT[{1}] = {1}()\n    return KEPT[{1}]\n"
CACHES = "@functools.cache\ndef {0}():\n    return {1}()\n"
USES = "def test_a():\n    lib.a(), lib.b()\ndef test_b():\n    assert lib.a() * lib.b() == 8"
CANCELLING = {
    "a cache of its own": (
        f"{RATES}KEPT = {{}}\n{KEEPS.format('a', 'rate')}{KEEPS.format('b', 'factor')}",
        USES,
    ),
    "a cached caller": (
        f"{RATES}import functools\n{CACHES.format('a', 'rate')}{CACHES.format('b', 'factor')}",
        USES,
    ),
    "a call at import": (
        f"{RATES}TOTAL = rate() * factor()",
        "def test_a():\n    assert lib.TOTAL == 8",
    ),
    "constants": (
        "A = <1|4>\n\n\nKEEP = 0\n\n\nB = <8|2>",
        "C = lib.A * lib.B\ndef test_a():\n    assert C == 8",
    ),
    "a fixture": (
        RATES,
        "import pytest\n@pytest.fixture(scope='session')\ndef made():\n"
        "    return lib.rate() * lib.factor()\ndef test_a(made):\n    assert made == 8",
    ),
    "an unseen process": (
        RATES,
        "import subprocess, sys\ndef test_a():\n    lib.rate(), lib.factor()\ndef test_b():\n"
        "    code = 'import lib; assert lib.rate() * lib.factor() == 8'\n"
        "    subprocess.check_call([sys.executable, '-E', '-c', code])",
    ),
}
# With more tests beside them, these are not worth a whole run each.
OTHER = "".join(f"\ndef test_other_{n}():\n    pass" for n in range(4))
PAIRED |= {
    f"hunks that cancel out in {way}": (source, tests + OTHER, ["needed", "needed"])
    for way, (source, tests) in CANCELLING.items()
}


@pytest.mark.parametrize("case", [*HIDDEN, *PAIRED])
async def test_support_is_that_of_running_everything(task, case, monkeypatch):
    # A guess would run the only file of tests, and so all of them.
    monkeypatch.setattr(gathering.Guesses, "of", lambda *_: [])
    source, tests, *expected = (HIDDEN | PAIRED)[case]
    source += "\n\n\ndef spare():\n    return <0|False>\n"
    old, new = (re.sub(r"<(.*?)\|(.*?)>", side, source) for side in (r"\1", r"\2"))
    spare = "def test_spare():\n    assert not lib.spare()\n"
    task.start({"lib.py": old, "test_lib.py": f"import lib\n{tests}\n{spare}"}, PYTEST)
    task.write("lib.py", new)

    found = await evidence(task)

    assert [each.support for each in found] == [
        *(expected[0] if expected else ["needed"]),
        "untested",
    ]


async def test_a_mutant_of_a_line_that_no_test_runs_is_not_a_survivor(task):
    task.start(SHOP.replace("price(1) == 1", "price(1) == 2"), PYTEST)
    task.edit("shop.py", "return n\n\n", "if n > 5:\n        return n - 1\n    return 2\n\n")
    (found,) = await evidence(task)
    assert (found.uncovered, [each.line for each in found.survivors]) == ((3,), [2])


ENDLESS = """
def test_endless():
    import pathlib, time
    while "7" in pathlib.Path("shop.py").read_text():
        time.sleep(0.1)
"""


async def test_the_map_picks_the_first_tests_out_of_one_file(task, monkeypatch):
    monkeypatch.setattr(runs, "SLOW_SECONDS", 0)
    monkeypatch.setattr(likely_tests, "_SPEED_UP", 0.01)
    task.start(SHOP, PYTEST)
    task.start({"test_shop.py": (task.root / "test_shop.py").read_text() + ENDLESS}, PYTEST)
    task.edit("shop.py", "def price(n):", "# Lines have moved.\n\n\ndef price(n, unit=None):")
    await evidence(task)
    await task.verifier.close()

    task.start({}, PYTEST)
    task.edit("shop.py", "return n\n\ndef other", "return 7\n\ndef other")
    verdict = await task.verify(fail_fast=True)

    assert verdict.partial
    assert list(map(str, verdict.checks[0].tests)) == ["test_shop.py::test_price"]
