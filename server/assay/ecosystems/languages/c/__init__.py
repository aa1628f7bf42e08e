"""C and C++: CMake and CTest."""

from assay.ecosystems.base.ecosystem import Ecosystem, Guard, Shortcut
from assay.ecosystems.languages.c import cmake, ctest

ECOSYSTEM = Ecosystem(
    "c",
    suffixes=(".c", ".h", ".cc", ".hh", ".cpp", ".hpp", ".cxx", ".hxx"),
    runners=(ctest.RUNNER,),
    shortcuts=(
        Shortcut(
            "ctest",
            "No tests were found!!!",
            "found no tests. Turn them on where the check runs cmake, with the project's own "
            "option, such as -DBUILD_TESTING=ON.",
        ),
    ),
    guard=Guard(
        test_files="""
            *Test.cpp *Tests.cpp *Test.cc *Tests.cc *_unittest.* unittest/ unittests/ unit_tests/
        """,
        configuration="*Test*.cmake *test*.cmake CTest*.cmake.in CMake*Presets.json",
        sections={"CMakeLists.txt": cmake.test_settings},
        imports_framework=r'^# *include *[<"](?:gtest/|catch2?[/.]|doctest[/.]|unity\.h)',
        calls_runner=r"\bGTEST_SKIP\b",
        disarms=r"^# *(?:define +NDEBUG|(?:define|undef) +assert)\b",
        silences=r"(?://|/\*) *NOLINT",
    ),
    order=5,
)
