"""Reports pytest's results. Loaded as an entry point, so pytest never misses it if it is absent."""

import traceback
from pathlib import Path
from typing import Any

import pytest

from .report import Report, selected

_NO_TESTS = ("help", "version", "markers", "showfixtures", "show_fixtures_per_test", "cacheshow")
_NO_CALLS = ("collectonly", "setuponly", "setupplan")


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
            frames=frames,
            cwd=self.cwd,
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
        # pytest stops itself this way after errors in collection, and xdist after --maxfail.
        self.interrupted = not (excinfo.typename == "Interrupted" and self.failed)

    def pytest_internalerror(self) -> None:
        self.interrupted = True

    def pytest_sessionfinish(self, session: Any) -> None:
        complete = self.failed or self.ran >= session.testscollected or self._asked(_NO_CALLS)
        self.finished = complete and not self.interrupted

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
    watcher = Watcher(early_config)
    early_config.pluginmanager.register(watcher)
    early_config.add_cleanup(watcher.close)
    outcome = yield
    if outcome.excinfo and outcome.excinfo[0].__name__ == "ConftestImportFailure":
        watcher.conftest_failed(outcome.excinfo[1])


def pytest_collection_modifyitems(items: "list[Any]") -> None:
    tests = selected()
    if tests is not None:
        groups = tuple(test.rstrip("/") + end for test in tests for end in ("::", "/", "["))
        items[:] = [i for i in items if i.nodeid in tests or i.nodeid.startswith(groups)]
