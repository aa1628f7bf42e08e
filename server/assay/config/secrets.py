"""The secret values that settings hold, for a redactor to learn."""

from collections.abc import Iterable, Iterator

from assay.config.settings import Check, Settings
from assay.redaction.guesses import is_placeholder
from assay.redaction.sources import secrets_of_variables


def secrets_of_settings(settings: Settings) -> Iterator[str]:
    """Those of the endpoint, the MCP servers and the checks."""
    yield from secrets_of_variables({"base_url": settings.base_url or ""})
    for server in settings.mcp_servers.values():
        given = {"url": server.url or "", "command": " ".join(server.command)}
        yield from secrets_of_variables({**given, **server.env, **server.headers})
    yield from secrets_of_checks(settings.checks)


def secrets_of_checks(checks: Iterable[Check]) -> Iterator[str]:
    """Leaves out placeholders such as `test-secret`, since the tests' own source has them."""
    values = (value for check in checks for value in secrets_of_variables(check.env))
    return (value for value in values if not is_placeholder(value))
