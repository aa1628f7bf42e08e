"""A page as Markdown or plain text. It blocks, so call it off the event loop."""

import re
import warnings
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag
from markdownify import MarkdownConverter

from assay.agent.web.pages import Page
from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.workspace.content import decode

_MARK = "\ufdd0"
"""A code point that Unicode reserves for a program's own use."""
_NOT_CONTENT = "script, style, template, svg, iframe, nav, title, [role=navigation], .headerlink"
_REFRESH = re.compile(r"""(?i)url\s*=\s*['"]?([^'"]+)""")
_HTML_START = re.compile(rb"(?i)\s*<(!doctype html|html)")

# Its advice is for programmers, and would appear among a task's progress.
warnings.filterwarnings("ignore", category=UserWarning, module=__name__)


def page_text(page: Page, url: str, anchor: str = "") -> tuple[str, int | None]:
    """The text, and the offset in it of the element that `anchor` names, if there is one."""
    is_pdf = page.data.startswith(b"%PDF")
    is_html = "html" in page.media_type or (not page.media_type and _HTML_START.match(page.data))
    if is_html and not is_pdf:
        # Markup that cannot be parsed is still readable as it is.
        with suppress(ParserRejectedMarkup):
            return _from_html(page, url, anchor)
    text = None
    with suppress(LookupError, ValueError):
        text = page.data.decode(page.charset, "replace") if page.charset else None
    with suppress(AssayError):
        text = decode(page.data, "page")[0] if text is None else text
    if text is None or "\0" in text or is_pdf:
        kind = "a PDF" if is_pdf else one_line(page.media_type) or "binary"
        raise AssayError(f"{url} is {kind}, which is not text.")
    return text, None


def _from_html(page: Page, url: str, anchor: str) -> tuple[str, int | None]:
    soup = BeautifulSoup(page.data, "html.parser", from_encoding=page.charset)
    if target := anchor and (soup.find(id=anchor) or soup.find("a", attrs={"name": anchor})):
        target.insert(0, _MARK)
    before, mark, after = _markdown(soup, url).partition(_MARK)
    return _tidy(before + after), len(_tidy(f"{before}.")) - 1 if mark else None


def _markdown(soup: BeautifulSoup, url: str) -> str:
    title = soup.title.get_text(strip=True) if soup.title else ""
    base = _joined(url, str(tag["href"])) if (tag := soup.select_one("base[href]")) else url
    # Static sites can redirect only in this way.
    for meta in soup.select("meta[http-equiv=refresh i][content]")[:1]:
        if moved := _REFRESH.search(str(meta["content"])):
            title += f"\n\nThis page sends its reader on to {_joined(base, moved[1])}"
    for element in soup.select(_NOT_CONTENT):
        element.extract()
    for image in soup.select("img"):
        image.replace_with(str(image.get("alt") or ""))
    for link in soup.select("a[href]"):
        # A link within the page stays short. Reference pages have thousands.
        link["href"] = _joined(base, str(link["href"])).replace(f"{url}#", "#", 1)
    # A page with several, or an empty one, does not say where its content is.
    mains = soup.select("main") or soup.select("[role=main]")
    main: Tag = mains[0] if len(mains) == 1 and mains[0].get_text(strip=True) else soup
    converter = MarkdownConverter(
        heading_style="ATX", escape_underscores=False, escape_asterisks=False
    )
    try:
        text = converter.convert_soup(main)
    except (RecursionError, ValueError):
        text = main.get_text("\n")
    return f"{title}\n\n{text}"


def _joined(base: str, link: str) -> str:
    try:
        return urljoin(base, link)
    except ValueError:
        return link


def _tidy(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", text).strip()
