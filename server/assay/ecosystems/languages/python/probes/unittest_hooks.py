"""Reports unittest's results, whoever starts it."""

import functools
import sys
from typing import Any

from .report import Report, Selection, tracer

_LISTS = {
    "failures": "failed",
    "errors": "failed",
    "unexpectedSuccesses": "failed",
    "skipped": "skipped",
    "expectedFailures": "skipped",
}


def _name(test: Any) -> str:
    subtest = type(test).__name__ == "_SubTest"
    name = str((test.test_case if subtest else test).id())
    return name.replace("unittest.loader._FailedTest.", "")


def _narrow(suite: Any, selection: Selection) -> bool:
    """Take out of `suite` what was not asked for, and say whether anything is left."""
    if hasattr(suite, "_tests"):
        suite._tests = [test for test in suite._tests if _narrow(test, selection)]
        return bool(suite._tests)
    # A module that does not load may be the one that holds the tests.
    if type(suite).__name__ == "_FailedTest" or not hasattr(suite, "id"):
        return True
    module = type(suite).__module__
    file = getattr(sys.modules.get(module), "__file__", "")
    return selection.has(_name(suite), f"{file}{_name(suite)[len(module) :]}")


class ResultWatcher:
    """Passes on what one result object is told."""

    def __init__(self, result: Any, report: Report) -> None:
        self.result = result
        self.report = report
        self.sent = dict.fromkeys(_LISTS, 0)
        succeed, stop = result.addSuccess, result.stopTest

        def add_success(test: Any) -> None:
            succeed(test)
            report.add(id=_name(test), status="passed")

        def stop_test(test: Any) -> None:
            stop(test)
            self.send()

        result.addSuccess, result.stopTest = add_success, stop_test
        if tracer() is not None:
            self._trace()

    def _trace(self) -> None:
        start, stop = self.result.startTest, self.result.stopTest

        def start_test(test: Any) -> None:
            tracer().switch(_name(test))
            start(test)

        def stop_test(test: Any) -> None:
            stop(test)
            tracer().switch("")

        self.result.startTest, self.result.stopTest = start_test, stop_test

    def send(self) -> None:
        for kind, status in _LISTS.items():
            entries = getattr(self.result, kind, [])
            for entry in entries[self.sent[kind] :]:
                test, text = entry if isinstance(entry, tuple) else (entry, "unexpected success")
                subtest = str(test.id()) if type(test).__name__ == "_SubTest" else ""
                self.report.add(
                    id=_name(test), status=status, detail=str(text), frames=[], subtest=subtest
                )
            self.sent[kind] = len(entries)


class Hooks:
    def __init__(self) -> None:
        self.report = None  # type: Report | None
        self.running = False

    def program(self, original: Any, program: Any, *arguments: Any, **options: Any) -> Any:
        """Opens the report before any test is imported."""
        if Report.nested():
            return original(program, *arguments, **options)
        report = self.report = Report("unittest")
        try:
            return original(program, *arguments, **options)
        finally:
            self.report = None
            report.close(hasattr(program, "result") or bool({"-h", "--help"} & set(sys.argv)))

    def run(self, original: Any, runner: Any, *arguments: Any, **options: Any) -> Any:
        if self.running or (self.report is None and Report.nested()):
            return original(runner, *arguments, **options)
        report = self.report or Report("unittest")
        selection = Selection("unittest")
        if selection and arguments:
            _narrow(arguments[0], selection)
        # An old failure would keep the later tests from running.
        runner.failfast = False
        make, watchers = runner._makeResult, []

        def make_result() -> Any:
            watchers.append(ResultWatcher(make(), report))
            return watchers[-1].result

        runner._makeResult, self.running, finished = make_result, True, False
        try:
            result = original(runner, *arguments, **options)
            finished = True
            return result
        finally:
            runner._makeResult, self.running = make, False
            for watcher in watchers:
                watcher.send()
                if getattr(watcher.result, "shouldStop", False):
                    report.add(stopped=True)
            if self.report is None:
                report.close(finished)


def _wrap(owner: Any, name: str, hook: Any) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        # Under a pytest that has no probe, this is a test's own run.
        if "_pytest.main" in sys.modules and not hook.__self__.report:
            return original(*arguments, **options)
        return hook(original, *arguments, **options)

    setattr(owner, name, wrapper)


def watch(unittest: Any) -> None:
    hooks = Hooks()
    _wrap(unittest.TestProgram, "__init__", hooks.program)
    _wrap(unittest.TextTestRunner, "run", hooks.run)
