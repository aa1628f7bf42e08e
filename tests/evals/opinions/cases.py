"""Choosing ruled patches to sympy by a fixed rule, and laying each out as an uncommitted change."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

_RUN = "HEAD:swebench_results/20251118_gemini-3-pro-74pct"
_TASKS = "ea71d1527ec2"
_WANTED = {"m": {"wrong": 15, "right": 15}, "t": {"wrong": 4, "right": 2}}
"""To measure on, and to tune on."""
_NO_PASS = {f"sympy__sympy-{number}" for number in (11618, 19346, 21612, 23413)}
"""`assay verify` does not pass these, so the next patch with the same ruling takes the name."""
_AUTHOR = ("-c", "user.name=Eval", "-c", "user.email=eval@example.com")


def _git(folder, *words, given=None):
    command = ["git", "-C", folder, *words]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def _shuffled(ids, salt):
    return sorted(ids, key=lambda id: hashlib.sha256(f"{salt}{id}".encode()).digest())


def choose(patches, tasks):
    """The cases by name. A patch that breaks an existing test needs no second opinion."""
    made = json.loads(_git(patches, "show", f"{_RUN}/trajs/preds.json"))
    texts = {task["instance_id"]: task for task in json.loads(_git(tasks, "show", _TASKS))}
    pools = {"wrong": [], "right": []}
    for id in _shuffled((id for id in made if id.startswith("sympy__")), "choice"):
        report = json.loads(_git(patches, "show", f"{_RUN}/logs/{id}/report.json"))
        if not report["tests_status"]["PASS_TO_PASS"]["failure"]:
            pools["right" if report["resolved"] else "wrong"].append(id)
    chosen = {}
    for letter, wanted in _WANTED.items():
        rulings = {pools[kind].pop(0): kind for kind in wanted for _ in range(wanted[kind])}
        for number, id in enumerate(_shuffled(rulings, "names"), 1):
            chosen[f"{letter}{number}"] = id, rulings[id]
    cases = {}
    for name, (first, ruling) in chosen.items():
        id = first
        while id in _NO_PASS:
            id = pools[ruling].pop(0)
        cases[name] = {
            "id": id,
            "ruling": ruling,
            "task": texts[id]["problem_statement"],
            "commit": texts[id]["base_commit"],
            "patch": made[id]["model_patch"],
        }
    return cases


def lay_out(case, folder, sympy, python):
    """The project gets one commit, so it has no later history."""
    shutil.rmtree(folder, ignore_errors=True)
    (root := folder / "sympy").mkdir(parents=True)
    _git(root, "init", "--quiet")
    # Borrowing the objects saves hashing the files. Packing then ends the loan.
    loan = root / ".git/objects/info/alternates"
    objects = _git(sympy, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    loan.write_bytes(objects)
    commit = _git(root, *_AUTHOR, "commit-tree", "-m", "Base", f"{case['commit']}^{{tree}}")
    _git(root, "reset", "--quiet", "--hard", commit.decode().strip())
    _git(root, "-c", "pack.compression=1", "repack", "-a", "-d", "-q", "--window=0")
    loan.unlink()
    tests = sorted(root.glob("sympy/**/test_*.py"))
    known = {zlib.crc32(file.read_bytes()) for file in tests}
    _git(root, "apply", "--whitespace=nowarn", given=case["patch"].encode())
    known |= {zlib.crc32(file.read_bytes()) for file in root.glob("sympy/**/test_*.py")}
    changed = [root / path for path in _git(root, "diff", "--name-only").decode().split()]
    nearest = {_nearest(file, tests) for file in changed if not file.name.startswith("test_")}
    (plugin := plugin_folder(folder)).mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("nearest_tests.py"), plugin)
    setting = {
        "nearest": sorted(file.relative_to(root).as_posix() for file in nearest),
        "known": sorted(known),
    }
    (plugin / "setting.json").write_text(json.dumps(setting))
    (settings := folder / "config/assay").mkdir(parents=True)
    (settings / "config.toml").write_text('commands = "isolated"\n')
    (folder / "case.json").write_text(json.dumps(case | {"python": str(python)}))
    compiling = environment(folder)
    compiling.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run([python, "-c", "import sympy"], cwd=root, env=compiling, capture_output=True)


def _nearest(source, tests):
    """Of the closest `tests` folder, the file with the most like name."""
    folder = next(f / "tests" for f in source.parents if (f / "tests").is_dir())
    wanted = f"test_{source.name}"
    there = [file for file in tests if file.parent == folder]
    return max(there, key=lambda file: len(os.path.commonprefix([file.name, wanted])))


def plugin_folder(folder):
    """It is outside the cases' folder, so that showing it to a check shows no patch or ruling."""
    return folder.parent.with_name(f"{folder.parent.name}-checks") / folder.name


def environment(folder):
    python = Path(json.loads((folder / "case.json").read_text())["python"])
    own = {f"XDG_{name.upper()}_HOME": str(folder / name) for name in ("state", "config", "cache")}
    return {
        **os.environ,
        **own,
        "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(plugin_folder(folder)),
        "NEAREST_TESTS": str(plugin_folder(folder) / "setting.json"),
    }


def verify(folder, *options, env=None):
    """What `assay verify --json` says, run from this checkout's code."""
    server = Path(__file__).parents[3] / "server"
    start = f"import runpy, sys; sys.path.insert(0, {str(server)!r})"
    start += "; runpy.run_module('assay', run_name='__main__')"
    check = "python -m pytest -q -p nearest_tests --disable-warnings sympy"
    done = subprocess.run(
        [sys.executable, "-P", "-c", start, "verify", "--json", "--check", check, *options],
        cwd=folder / "sympy",
        env=environment(folder) | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    (folder / "stderr.txt").write_text(done.stderr)
    return json.loads(done.stdout)
