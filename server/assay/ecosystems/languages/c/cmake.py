"""What a CMake project says about its tests, and how to build them."""

import os
import re
import shlex
from collections.abc import Collection, Iterator
from pathlib import Path

from assay.config.settings import Check
from assay.sandbox.files import file_text

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|#\[\[.*?\]\]|#[^\n]*|[()]|[^\s()"#]+', re.DOTALL)
_DECLARES_TESTS = re.compile(r"add_test|enable_testing|\w+_(?:discover|add)_tests")
_ABOUT_TESTS = re.compile(r"(?i)(?<![a-z])[cg]?test|unittest|NDEBUG|CMAKE_BUILD_TYPE|\bRelease\b")
_BUILDS_TESTS = re.compile(
    r"(?i)(?:\w+_)?(?:(?:BUILD|ENABLE|WITH)_?)?(?:UNIT_?)?TEST(?:S|ING)?(?:_ENABLED?)?"
)
_OPTIONAL_TESTS = re.compile(r"(?i)fuzz|cuda|gpu|perf|bench|valgrind|network|install|slow|long")
_FOLDERS = ("build", "build/*", "build-*", "_build", "cmake-build-*", "out/build/*")


def _commands(text: str) -> Iterator[tuple[str, list[str]]]:
    name, depth, arguments = "", 0, list[str]()
    for token in _TOKEN.findall(text):
        if token == "(":
            depth += 1
        elif token == ")":
            depth = max(depth - 1, 0)
            if not depth:
                yield name, arguments
                arguments = []
        elif depth and token[0] != "#":
            arguments.append(token)
        elif token[0] != "#":
            name = token.lower()


def test_settings(text: str, _: Collection[str]) -> object:
    """All of each command that sets up tests, and the words about tests in the other commands."""
    kept = []
    for name, arguments in _commands(text):
        about_tests = list(filter(_ABOUT_TESTS.search, arguments))
        sets_up = "test" in name or (about_tests and name in ("set_property", "option", "if"))
        if sets_up or about_tests:
            kept.append((name, arguments if sets_up else about_tests))
    return kept


def detect(root: Path) -> Check | None:
    top = list(_commands(file_text(root / "CMakeLists.txt")))
    if not any(name == "project" for name, _ in top):
        return None
    below = (c for file in root.glob("*/CMakeLists.txt") for c in _commands(file_text(file)))
    if not any(
        _DECLARES_TESTS.fullmatch(name) or (name, arguments) == ("include", ["CTest"])
        for commands in (top, below)
        for name, arguments in commands
    ):
        return None
    switches = dict.fromkeys(
        f" -D{arguments[0]}=ON"
        for name, arguments in top
        if name in ("option", "cmake_dependent_option") and arguments
        if _BUILDS_TESTS.fullmatch(arguments[0]) and not _OPTIONAL_TESTS.search(arguments[0])
    )
    folder = _build_folder(root)
    # Visual Studio's generator builds Debug unless told otherwise, and CTest must be told.
    configuration = " -C Debug" if os.name == "nt" else ""
    build = f"cmake -S . -B {folder}{''.join(switches)} && cmake --build {folder}"
    return Check("ctest", f"{build} && ctest --test-dir {folder}{configuration}", timeout=900)


def _build_folder(root: Path) -> str:
    """The user's own if there is one, which holds their options, downloads and earlier work.

    A run writes to a private view of it.
    """
    for cache in (
        file for glob in _FOLDERS for file in sorted(root.glob(f"{glob}/CMakeCache.txt"))
    ):
        source = re.search(r"(?m)^CMAKE_HOME_DIRECTORY:\w+=(.+)", file_text(cache))
        folder = cache.parent.relative_to(root).as_posix()
        if source and Path(source[1]).resolve() == root.resolve() and shlex.quote(folder) == folder:
            return folder
    taken = (root / "build").is_file() or (root / "build" / "CMakeCache.txt").exists()
    return "build-assay" if taken else "build"
