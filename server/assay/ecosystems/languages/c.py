"""C and C++. Their checks are judged by exit status, or by a JUnit report."""

from assay.ecosystems.base.ecosystem import Ecosystem, Guard

ECOSYSTEM = Ecosystem(
    "c",
    suffixes=(".c", ".h", ".cc", ".hh", ".cpp", ".hpp", ".cxx", ".hxx"),
    guard=Guard(
        disarms=r"^# *(?:define +NDEBUG|(?:define|undef) +assert)\b",
        silences=r"(?://|/\*) *NOLINT",
    ),
)
