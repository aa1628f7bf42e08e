"""Reports pytest's results. It is never named in an option, so pytest cannot miss it if absent.

It has no assertion for pytest to spend time on: PYTEST_DONT_REWRITE
"""

import os
import reprlib
import traceback
from pathlib import Path
from typing import Any

import pytest

from .report import Report, Selection, tracer

_NO_TESTS = ("help", "version", "markers", "showfixtures", "show_fixtures_per_test", "cacheshow")
_NO_CALLS = ("collectonly", "setuponly", "setupplan")
_RICH_TRACEBACKS = 10
_CAPTURED_CHARACTERS = 1500


class Watcher:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.report = Report("pytest")
        self.cwd = str(Path.cwd())
        self.ran = 0
        self.failed = False
        self.interrupted = False
        self.finished = False

    def _asked(self, options: "tuple[str, ...]") -> bool:
        return any(getattr(self.config.option, name, None) for name in options)

    def _add(self, report: Any, status: str) -> None:
        root = getattr(self.config, "rootpath", None) or self.config.rootdir
        name = report.nodeid or "."
        if status != "failed":
            self.report.add(id=name, status=status)
            return
        self.failed = True
        crash = getattr(report.longrepr, "reprcrash", None)
        file, line, _ = getattr(report, "location", None) or (name, None, None)
        frames = [(str(crash.path), crash.lineno)] if crash else []
        frames.append((str(Path(str(root), file)), 0 if line is None else line + 1))
        self.report.add(
            id=name,
            status=status,
            message=crash.message if crash else "",
            detail=str(report.longrepr),
            captured=[
                f"{title}:\n{text[-_CAPTURED_CHARACTERS:]}" for title, text in report.sections
            ],
            frames=frames,
            cwd=self.cwd,
            subtest=report.head_line if hasattr(report, "context") else "",
        )

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._add(report, report.outcome)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.ran += report.when == "teardown"
        # A subtest that passes says nothing of the test around it.
        whole = report.when == "call" and not hasattr(report, "context")
        if report.failed or report.skipped or (report.passed and whole):
            self._add(report, report.outcome)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        # pytest stops itself this way after errors in collection, and under --stepwise.
        self.interrupted = not (excinfo.typename == "Interrupted" and self.failed)

    def pytest_internalerror(self) -> None:
        self.interrupted = True

    def pytest_sessionfinish(self, session: Any) -> None:
        complete = self.failed or self.ran >= session.testscollected or self._asked(_NO_CALLS)
        self.finished = complete and not self.interrupted
        if self.failed and 0 < self.ran < session.testscollected:
            self.report.add(stopped=True)

    def conftest_failed(self, error: BaseException) -> None:
        path = str(getattr(error, "path", ""))
        cause = error.__cause__ or error.__context__ or error
        lines = traceback.format_exception(type(cause), cause, cause.__traceback__)
        self.report.add(id=path, status="failed", detail="".join(lines), frames=[(path, 0)])
        self.close()

    def close(self) -> None:
        if Report.current is self.report:
            self.report.close(self.finished or self._asked(_NO_TESTS))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Any:
    # xdist's workers count as nested: they send their results to the process that started them.
    if Report.nested():
        yield
        return
    watcher, early_config.assay_watched = Watcher(early_config), True
    early_config.pluginmanager.register(watcher)
    early_config.add_cleanup(watcher.close)
    if Selection("pytest"):
        _without_coverage(early_config.known_args_namespace)
    outcome = yield
    if outcome.excinfo and outcome.excinfo[0].__name__ == "ConftestImportFailure":
        watcher.conftest_failed(outcome.excinfo[1])


def _without_coverage(options: Any) -> None:
    """pytest-cov's reports take longer than a few tests, and nobody reads those of a few.

    xdist's workers read the options anew, and expect it to be running here too.
    """
    is_spread = getattr(options, "numprocesses", None) or getattr(options, "tx", None)
    if getattr(options, "cov_source", None) and not is_spread:
        options.cov_source = []


class Narrower:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.files = {name.split("::")[0].rpartition("/")[2] for name in selection.names}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self) -> Any:
        # Importing the other files is most of the time that a few tests take.
        outcome = yield
        if all(name.endswith(".py") for name in self.files) and not outcome.excinfo:
            kept = self.files | {"__init__.py"}
            outcome.force_result([n for n in outcome.get_result() if _file(n).name in kept])

    def pytest_collection_modifyitems(self, config: Any, items: "list[Any]") -> None:
        kept, dropped = [], []  # type: list[Any], list[Any]
        for item in items:
            by_path = "{}::{}".format(_file(item), item.nodeid.partition("::")[2])
            (kept if self.selection.has(item.nodeid, by_path) else dropped).append(item)
        items[:] = kept
        config.hook.pytest_deselected(items=dropped)


class Shortcut:
    """Leads pytest straight to the files that are wanted, past folders of thousands of others."""

    def __init__(self, files: "list[Path]") -> None:
        self.way = {step for file in files for step in (file, *file.parents)}
        self.names = {step.name for step in self.way}

    def pytest_ignore_collect(self, collection_path: Path) -> "bool | None":
        path = collection_path
        if path.name == "__init__.py":
            return None
        # Resolving a path is slow, and changes a file's name only if it is a link.
        is_other = path.suffix == ".py" and path.name not in self.names and not path.is_symlink()
        return True if is_other or path.resolve() not in self.way else None


def _shortcut(selection: Selection) -> "Shortcut | None":
    """Only if each name begins with the path of a file, and pytest is new enough for that hook."""
    here, files = Path.cwd(), []
    for name in selection.names:
        places = (folder / name.split("::")[0] for folder in (here, *here.parents))
        found = [place.resolve() for place in places if os.path.isfile(place)]  # noqa: PTH113
        if not found:
            return None
        files += found
    return Shortcut(files) if hasattr(pytest, "version_tuple") else None


def _file(node: Any) -> Path:
    return Path(str(getattr(node, "path", None) or node.fspath))


class Tracing:
    """Tells the tracer which test is running."""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Any:
        tracer().switch(item.nodeid)
        yield
        tracer().switch("")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Any:
        # A wider fixture serves later tests too.
        test = tracer().switch("") if fixturedef.scope != "function" else None
        yield
        if test:
            tracer().switch(test)


class Tracebacks:
    """Shortens tracebacks.

    pytest parses the source of each frame that it shows, which is too slow when many tests fail.
    """

    def __init__(self) -> None:
        self.seen = set()  # type: set[object]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
        option, cause = item.config.option, None
        style = getattr(option, "tbstyle", None)
        # The error of a unittest case reaches the call only further inside this hook.
        error = call.excinfo or next(iter(getattr(item, "_excinfo", None) or ()), None)
        if error and error.tb and style:
            frame, line = list(traceback.walk_tb(error.tb))[-1]
            cause = (error.type, frame.f_code.co_filename, line)
            if cause in self.seen or len(self.seen) >= _RICH_TRACEBACKS:
                option.tbstyle = "native"
            elif style != "native":
                # The long style prints whole functions, which crowd out the way to the fault.
                option.tbstyle = "short"
        outcome = yield
        if cause:
            option.tbstyle = style
            if not outcome.excinfo and outcome.get_result().failed:
                self.seen.add(cause)
                outcome.get_result().sections.extend(_parameters(item))


def _parameters(item: Any) -> "list[tuple[str, str]]":
    """Only the long style shows them, and an id such as `case3` does not."""
    short = reprlib.Repr()
    short.maxlist = short.maxtuple = short.maxdict = 20
    short.maxstring = short.maxother = 200
    given = getattr(getattr(item, "callspec", None), "params", {})
    lines = [f"{name} = {short.repr(value)}" for name, value in given.items()]
    return [("The test's parameters", "\n".join(lines))] if lines else []


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: Any) -> None:
    """Under --last-failed, what failed last time is all that runs."""
    if getattr(config, "assay_watched", False):
        config.option.lf = False


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    if not hasattr(config, "workerinput") and not getattr(config, "assay_watched", False):
        return
    # Under -x an old failure would keep the later tests from running.
    config.option.maxfail = 0
    config.pluginmanager.register(Tracebacks())
    if tracer() is not None:
        config.pluginmanager.register(Tracing())
    selection = Selection("pytest")
    if selection:
        config.pluginmanager.register(Narrower(selection))
        shortcut = _shortcut(selection)
        if shortcut:
            config.pluginmanager.register(shortcut)
        # A subset of the tests cannot reach the whole suite's coverage threshold.
        config.known_args_namespace.cov_fail_under = config.option.cov_fail_under = 0
