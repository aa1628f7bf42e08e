"""The errors that are meant for the user's eyes."""

from assay.core.remedies import Remedy


class AssayError(Exception):
    """A request that Assay cannot carry out. The message names the cause and the remedy."""

    def __init__(self, message: object = "", *remedies: Remedy) -> None:
        """The `advice` of each remedy is appended, unless the message has it already."""
        text = str(message)
        for advice in (each.advice for each in remedies if each.advice not in text):
            text += advice if text.endswith("\n") else f" {advice}"
        super().__init__(text)
        self.remedies = remedies


class SetupError(AssayError):
    """Settings, a key, trust or a check's command must be put right before a task can run."""
