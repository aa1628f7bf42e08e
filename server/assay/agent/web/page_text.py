"""A page as Markdown or plain text. It blocks, so call it off the event loop."""

import re
import warnings
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from assay.agent.web.pages import Page
from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.workspace.content import decode

_MARK = "\ufdd0"
"""A code point that Unicode reserves for a program's own use."""
_NOT_CONTENT = "script, style, template, svg, iframe, nav, head, [role=navigation], .headerlink"
_HTML_START = re.compile(rb"(?i)\s*<(!doctype html|html)")

# Its advice is for programmers, and would appear among a task's progress.
warnings.filterwarnings("ignore", category=UserWarning, module=__name__)


def page_text(page: Page, url: str, anchor: str = "") -> tuple[str, int | None]:
    """The text, and the offset in it of the element that `anchor` names, if there is one."""
    if "html" in page.media_type or (not page.media_type and _HTML_START.match(page.data)):
        soup = BeautifulSoup(page.data, "html.parser", from_encoding=page.charset)
        if target := anchor and (soup.find(id=anchor) or soup.find("a", attrs={"name": anchor})):
            target.insert(0, _MARK)
        before, mark, after = _markdown(soup, url).partition(_MARK)
        return _tidy(before + after), len(_tidy(f"{before}.")) - 1 if mark else None
    text = None
    with suppress(LookupError):
        text = page.data.decode(page.charset, "replace") if page.charset else None
    with suppress(AssayError):
        text = decode(page.data, "page")[0] if text is None else text
    if text is None or "\0" in text or page.data.startswith(b"%PDF"):
        raise AssayError(f"{url} is {one_line(page.media_type) or 'binary'}, which is not text.")
    return text, None


def _markdown(soup: BeautifulSoup, url: str) -> str:
    title = soup.title.get_text(strip=True) if soup.title else ""
    for element in soup.select(_NOT_CONTENT):
        # A head that is never closed holds the whole page.
        if not (element.name == "head" and element.body):
            element.extract()
    for image in soup.select("img"):
        image.replace_with(str(image.get("alt") or ""))
    for link in soup.select("a[href]"):
        with suppress(ValueError):
            # A link within the page stays short. Reference pages have thousands.
            link["href"] = urljoin(url, str(link["href"])).replace(f"{url}#", "#", 1)
    main: Tag = soup.select_one("main, [role=main]") or soup
    main = main if main.get_text(strip=True) else soup
    converter = MarkdownConverter(
        heading_style="ATX", escape_underscores=False, escape_asterisks=False
    )
    try:
        text = converter.convert_soup(main)
    except RecursionError:
        text = main.get_text("\n")
    return f"{title}\n\n{text}"


def _tidy(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", text).strip()
