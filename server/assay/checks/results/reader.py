"""From a check to the command that runs it, and from that run to its results."""

from pathlib import Path

from assay.checks.isolation.command import Command, Execution
from assay.checks.results.places import Places
from assay.checks.results.probing import install_probes
from assay.checks.results.reports import read_reports
from assay.checks.results.results import Results
from assay.checks.results.tally import Tally
from assay.config.settings import Check


class Reader:
    """Reads one run of one check. Making one and `read` block; `command` does not."""

    def __init__(self, check: Check, root: Path, scratch: Path) -> None:
        self._check = check
        self._root = root
        self._scratch = scratch
        self._additions = install_probes(scratch)

    def command(self) -> Command:
        check = self._check
        return Command(
            run=check.run,
            timeout=check.timeout,
            cwd=check.cwd,
            env=check.env,
            env_additions=self._additions,
            network=check.network,
            scratch=self._scratch,
            collect=check.junit,
        )

    def read(self, execution: Execution) -> Results:
        tally = Tally(Places.of(self._root, execution.folder, self._check.cwd))
        read_reports(self._scratch / "reports", tally)
        return tally.results()
