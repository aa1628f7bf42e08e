"""Making runners name their tests, without changing what a check's command means."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from assay.config.settings import Check, CommandLine, spell

_PACKAGE = "_assay_probes"
_ASSIGNMENTS = r"(?:env )?(?:\w+=[^\s'\"]* +)*"
_PROGRAM = r"(?:(?:uv|poetry|pdm|pipenv) run (?:--\S+ )*)?(?:\S*[/\\])?"
_PYTHON = r"(?:python[\d.]*|py)(?:\.exe)? (?:-[A-Za-z] )*-m "
_PLAIN = re.compile(
    rf"{_ASSIGNMENTS}{_PROGRAM}(?:(?:{_PYTHON})?(?P<pytest>pytest)|{_PYTHON}(?P<unittest>unittest)"
    r"|(?P<cargo>cargo) (?:\+\S+ |-q |--quiet )*test|(?P<go>go) test)(?: |$)"
)
_SHELL = re.compile(r"[;&|<>`\n]|\$\(")
_OWN_PATH = re.compile(rf"{_ASSIGNMENTS}PYTHONPATH=[\w./:${{}}-]+(?= )")
_QUIET = ("-q", "--quiet")


@dataclass(frozen=True)
class Probing:
    run: CommandLine
    env_additions: dict[str, str]
    runner: str | None
    """The test runner, if the command plainly is one and nothing else."""


def install_probes(check: Check, scratch: Path) -> Probing:
    """Put in `scratch` what `check` needs to name its tests, and say how to run it."""
    shell = isinstance(check.run, str) and _SHELL.search(check.run.strip())
    plain = None if shell else _PLAIN.match(spell(check.run).strip())
    runner = plain.lastgroup if plain else None
    run, additions = check.run, {}
    (scratch / "reports").mkdir()
    if runner == "cargo":
        run = _without_quiet(run)
    if runner in (None, "go"):
        additions["GOFLAGS"] = _go_flags(check)
    if runner in (None, "pytest", "unittest"):
        additions["PYTHONPATH"] = str(_install_python(scratch / "python"))
        run = _with_path(run, additions["PYTHONPATH"])
    if runner is None:
        preload = scratch / "python" / _PACKAGE / "preload.cjs"
        additions["NODE_OPTIONS"] = '--require "{}"'.format(preload.as_posix().replace('"', '\\"'))
    return Probing(run, additions, runner)


def _install_python(folder: Path) -> Path:
    package, metadata = folder / _PACKAGE, folder / "assay_probes-1.dist-info"
    package.mkdir(parents=True)
    metadata.mkdir()
    for source in resources.files("assay.runners.probes").iterdir():
        if source.is_file():
            (package / source.name).write_bytes(source.read_bytes())
    (package / "startup.py").rename(folder / "sitecustomize.py")
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: assay-probes\nVersion: 1\n")
    entry = f"{_PACKAGE} = {_PACKAGE}.pytest_plugin"
    (metadata / "entry_points.txt").write_text(f"[pytest11]\n{entry}\n")
    return folder


def _with_path(run: CommandLine, folder: str) -> CommandLine:
    """Keep the probes on a PYTHONPATH that the command begins by setting."""
    if isinstance(run, str) and (found := _OWN_PATH.match(run)):
        return f"{found[0]}:{shlex.quote(folder)}{run[found.end() :]}"
    return run


def _without_quiet(run: CommandLine) -> CommandLine:
    """Nothing in the environment can make `cargo test -q` name its tests."""
    if not isinstance(run, str):
        return tuple(word for word in run if word not in _QUIET)
    quoted_or_quiet = r"""('[^']*'|"[^"]*")| (?:-q|--quiet)(?= |$)"""
    return re.sub(quoted_or_quiet, lambda found: found[1] or "", run)


def _go_flags(check: Check) -> str:
    # Unlike -v, this spelling leaves `go build` and `go vet` as they were.
    verbose = "-test.v"
    if check.env.get("GOFLAGS") or os.environ.get("GOFLAGS"):
        return verbose
    # The variable hides what `go env -w` has saved.
    try:
        saved = _go_settings().read_text("utf-8", "replace")
    except (OSError, RuntimeError):
        return verbose
    return " ".join([*re.findall(r"^GOFLAGS=(.+)", saved, re.MULTILINE), verbose])


def _go_settings() -> Path:
    if chosen := os.environ.get("GOENV"):
        return Path(chosen)
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/go/env"
    folder = os.environ.get("APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME")
    return Path(folder or Path.home() / ".config", "go", "env")
