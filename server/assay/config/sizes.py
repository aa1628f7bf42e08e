"""Amounts of memory or disk, as people write them."""

import re

_SIZE = re.compile(r"(?i)\s*(\d+(?:[.,]\d{1,2})?)\s*([kmgt])(i?)b?\s*")


def parse_size(text: str) -> int:
    """Bytes, from `2GB`, `512 MiB` or `1.5g`. Raises ValueError."""
    found = _SIZE.fullmatch(text)
    if not found or not (number := float(found[1].replace(",", "."))):
        raise ValueError(text)
    return int(number * (1024 if found[3] else 1000) ** (1 + "kmgt".index(found[2].lower())))


def format_size(size: float) -> str:
    return f"{size / 10**9:.3g}GB" if size >= 9995 * 10**5 else f"{size / 10**6:.3g}MB"
