"""Telling which legacy encoding an editor read a file in, which the protocol does not say."""

from contextlib import suppress

from assay.draft.lines import Lines, split_lines
from assay.workspace.content import Encoding

_CODE_PAGES = (
    *(f"cp{number}" for number in (1250, 1251, 1253, 1254, 1255, 1256, 1257, 1258, 874)),
    *("shift_jis", "cp932", "euc_jp", "gb18030", "big5", "cp950", "cp949", "koi8_r", "koi8_u"),
    *(f"iso8859_{number}" for number in (2, 3, 4, 5, 6, 7, 8, 9, 10, 13, 14, 15, 16)),
    *("cp437", "cp850", "cp852", "cp866", "mac_roman"),
)


def as_editor_read(data: bytes, shown: Lines, assumed: Encoding) -> tuple[Lines, Encoding] | None:
    """The file's lines and encoding, by the code page that explains most of the lines `shown`.

    None if the `assumed` encoding can hold them, or if no code page explains any.
    """
    text = "".join(shown)
    with suppress(UnicodeError):
        assumed.encode(text)
        return None
    telling = {line.strip() for line in shown if not line.isascii()}
    best, most = None, 0
    for name in _CODE_PAGES:
        with suppress(UnicodeError):
            text.encode(name)
            saved = data.decode(name)
            lines = split_lines(saved)
            shared = len(telling.intersection(line.strip() for line in lines))
            if shared > most and saved.encode(name) == data:
                best, most = (lines, Encoding(name)), shared
    return best
