"""Go: `go test`."""

import os

from assay.ecosystems.base.ecosystem import Ecosystem, Guard, Linter
from assay.ecosystems.languages.go import go_test
from assay.ecosystems.languages.go.workspaces import PACKAGING

_LINTERS = (
    Linter("go-vet", "go vet ./...", None, "install Go", "go.mod"),
    # Some versions of gofmt exit with 0 whatever they find. This line needs a POSIX shell.
    Linter("gofmt", "! gofmt -d . 2>&1 | grep .", "gofmt -w .", "put Go's bin folder on PATH",
          "" if os.name == "nt" else "go.mod go.work", program="gofmt"),
)  # fmt: skip

ECOSYSTEM = Ecosystem(
    "go",
    suffixes=(".go",),
    runners=(go_test.RUNNER,),
    stops_early={rf"go test.*{go_test.FAIL_FAST}": "Remove -failfast from it."},
    packaging=PACKAGING,
    guard=Guard(
        configuration=".golangci.*",
        declares_test=r"\bfunc (?!TestMain\b)([Tt]est\w*)",
        imports_framework=r'^(?:import |\t)"testing"$',
        calls_runner=r"\.Skip\w*\(",
        detects_tests=r'\btesting\.Testing\(\)|flag\.Lookup\("test\.',
        silences=r"(?://|/\*) *nolint",
    ),
    shares_packages=True,
    linters=_LINTERS,
    order=4,
)
