"""The errors that are meant for the user's eyes."""


class AssayError(Exception):
    """A request that Assay cannot carry out. The message names the cause and the remedy."""


class SetupError(AssayError):
    """Settings, a key, trust or a check's command must be put right before a task can run."""
