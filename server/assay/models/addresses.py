"""Comparing the addresses of endpoints, to decide where a key may go."""

import ipaddress
from typing import NamedTuple
from urllib.parse import urlsplit

_USUAL_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    """The server that a URL names."""

    scheme: str
    host: str
    port: int

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def covers(self, other: "Origin | None") -> bool:
        """Whether `other` is the same server, or its HTTPS port if this is its HTTP port."""
        is_upgrade = self == ("http", self.host, 80) and other == ("https", self.host, 443)
        return self == other or is_upgrade


def origin_of(url: str | None) -> Origin | None:
    """None unless `url` is a well-formed http:// or https:// address."""
    if not url or not url.isprintable():
        return None
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if not host or port == 0 or parts.scheme not in _USUAL_PORTS:
        return None
    return Origin(parts.scheme, host, port or _USUAL_PORTS[parts.scheme])
