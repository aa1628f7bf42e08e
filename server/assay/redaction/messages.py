"""Redacting errors and logs, which belong to no one workspace."""

import logging
import os

from assay.redaction.redactor import Redactor, redactors_in_use
from assay.redaction.sources import secrets_of_variables


def redact_message(text: str) -> str:
    """`text` without the secrets of the environment, or of any workspace that is open."""
    for redactor in redactors_in_use():
        text = redactor.redact(text)
    return Redactor(secrets_of_variables(os.environ)).redact(text)


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact_message(super().format(record))


def log_to_stderr() -> None:
    """Set up a server's log, with its messages and tracebacks redacted."""
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter("%(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
