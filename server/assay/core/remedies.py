"""What the user can do about an error, as data that an editor can turn into a button."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class RemedyKind(StrEnum):
    """Editors see these values, so never change one."""

    FILE = "file"
    SETTING = "setting"
    KEY = "key"
    MODEL = "model"
    CHECKS = "checks"
    TRUST = "trust"
    DOCTOR = "doctor"
    RESUME = "resume"


_TITLES = {
    RemedyKind.KEY: "Set the API key",
    RemedyKind.MODEL: "Choose a model",
    RemedyKind.CHECKS: "Configure the checks",
    RemedyKind.TRUST: "Trust the checks",
    RemedyKind.DOCTOR: "Check the setup",
    RemedyKind.RESUME: "Resume the task",
}


@dataclass(frozen=True)
class Remedy:
    """One thing to do about an error."""

    kind: RemedyKind
    advice: str = ""
    """How to do it on a terminal. It ends the error's message, except where a button is shown."""
    name: str | None = None
    """The key of a setting."""
    variable: str | None = None
    """The environment variable that holds the key or the setting."""
    path: str | None = None
    line: int | None = None

    @classmethod
    def setting(cls, name: str, advice: str = "", variable: str | None = None) -> "Remedy":
        return cls(RemedyKind.SETTING, advice, name, variable)

    @property
    def title(self) -> str:
        if self.kind is RemedyKind.FILE:
            return "Open " + (self.path or "").replace("\\", "/").rpartition("/")[2]
        return _TITLES.get(self.kind) or f"Open the setting {self.name or self.variable}"


def without_advice(text: str, remedies: Iterable[Remedy]) -> str:
    """A message without the sentences that its remedies' buttons stand for."""
    for remedy in remedies:
        if remedy.advice:
            text = text.replace(f" {remedy.advice}", "").replace(remedy.advice, "")
    return text.strip()
