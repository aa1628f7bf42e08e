"""Files and edits that tools of this kind get wrong."""

import json
import unicodedata

from tests.doors.faults.stories import GONE, Story, edited, rewritten
from tests.support.calc import edit
from tests.support.endpoint import call

BLOCK = "class A:\n    def f(self):\n        x = 1\n        y = 2\n        return x\n"
LONG = "".join(f"value_{n} = {n}\n" for n in range(200))
LITERAL = "$& \\1 \\g<0> C:\\new &apos; {0} %s\n======="
BOM = "\ufeff"
NFD = unicodedata.normalize("NFD", "d’écran à.py")


def notebook(source):
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": ["# Title"]},
        {"cell_type": "code", "outputs": [{"text": ["A LONG OUTPUT\n"]}], "source": source},
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1, ensure_ascii=False) + "\n"


def deleted(name, before, mode=0o644):
    return Story(name, before, [call("delete_file", path=name)], GONE, mode=mode)


def moved(name, to, before, mode=0o644):
    return [
        Story(name, before, [call("move_file", path=name, to=to)], GONE, mode=mode),
        Story(to, None, [edit("one", "1", to)], before.replace(b"one", b"1")),
    ]


def swapped(name, encoding, text, old, new):
    """An edit that is a plain replacement, in a file saved as `encoding`."""
    before, after = text.encode(encoding), text.replace(old, new).encode(encoding)
    return edited(name, before, old, new, after)


# fmt: off
MATCHING = [
    edited("tabs.go", "package a\n\nfunc f() {\n\tif x {\n\t\ta()\n\t}\n}\n",
           "    if x {\n        a()\n    }", "    if x {\n        a()\n        b()\n    }",
           "package a\n\nfunc f() {\n\tif x {\n\t\ta()\n\t\tb()\n\t}\n}\n"),
    edited("recipe.mk", "all:\n\tcc a.c\n", "all:\n    cc a.c\n", "all:\n    cc a.c\n    strip a\n",
           "all:\n\tcc a.c\n\tstrip a\n"),
    edited("tabs_crlf.py", "if a:\r\n\tb()\r\n", "if a:\n  b()", "if a:\n  if c:\n    b()",
           "if a:\r\n\tif c:\r\n\t\tb()\r\n"),
    edited("exact_first.txt", "\tgo\n  go\n", "  go", "  stop", "\tgo\n  stop\n"),
    edited("loose_twice.txt", "\tgo\n\t\tgo\n", "    go", "    stop", told=["lines 1, 2"]),
    edited("dedented.py", BLOCK, "    x = 1\n    y = 2", "    x = 1\n    if x:\n        y = 3",
           BLOCK.replace("y = 2", "if x:\n            y = 3")),
    edited("one_dedented.py", BLOCK, "    y = 2\n", "    y = 2\n    z = 3\n",
           BLOCK.replace("y = 2", "y = 2\n        z = 3")),
    edited("invented.py", BLOCK, "    def f(self):\n        z = 9\n        return x", "pass",
           told=["not found", "3\t        x = 1", "4\t        y = 2"]),
    edited("twice.txt", "a\nsame\nb\nsame\n", "same", "x", told=["lines 2, 4"]),
    edited("overlapping.txt", "aaa\n", "aa", "b", told=["2 places"]),
    edited("absent.py", BLOCK, "return total", "return 0", told=["not found", "line 5"]),
    edited("empty_old.txt", "a\n", "", "x", told=["is empty"]),
    edited("curly.md", "It’s “fine” — really… one\n", "It's \"fine\" - really... one",
           "It's \"fine\" - really... two", "It’s “fine” — really… two\n"),
    edited("accents.md", "cafe\u0301 one\n", "caf\u00e9 one", "caf\u00e9 two", "cafe\u0301 two\n"),
    edited("composed.md", "caf\u00e9 one\n", "cafe\u0301 one", "cafe\u0301 two", "caf\u00e9 two\n"),
    edited("other_word.md", "caf\u00e9\n", "cafe", "tea", told=["not found"]),
    edited("literal.txt", "a\nHERE\nb\n", "HERE", LITERAL, f"a\n{LITERAL}\nb\n"),
    edited("like_a_diff.txt", "-- a/x\n++ b/x\n", "-- a/x", "\\ No newline",
           "\\ No newline\n++ b/x\n"),
    rewritten("lazy.py", LONG, "value_0 = 0\nvalue_1 = 9\n\n# ... rest unchanged ...\nx = 1\n",
              told=["placeholder"]),
    rewritten("lazy.txt", LONG, "value_0 = 1\nrest unchanged\n", told=["placeholder"]),
    rewritten("complete.py", LONG, f"# rest unchanged\n{LONG}", f"# rest unchanged\n{LONG}"),
    edited("broken.py", BLOCK, "y = 2", "y = = 2", BLOCK.replace("y = 2", "y = = 2"),
           told=["no longer parses", "line 4"]),
    edited("broken.json", '{\n "a": 1,\n "b": 2\n}\n', "1,", "1", '{\n "a": 1\n "b": 2\n}\n',
           told=["no longer parses", "line 3"]),
]

BYTES = [
    edited("crlf.txt", "a\r\nb\r\nc\r\n", "a\nb\n", "a\nx\ny\n", "a\r\nx\r\ny\r\nc\r\n"),
    edited("mixed.txt", "a\nb\r\nc\r\nd\n", "b\nc", "b\nx\nc", "a\nb\r\nx\r\nc\r\nd\n"),
    edited("cr.txt", "a\rb\rc\r", "a\nb", "a\nx\nb", "a\rx\rb\rc\r"),
    rewritten("rewritten_crlf.txt", "a\r\nb\r\n", "a\nx\nb\n", "a\r\nx\r\nb\r\n"),
    rewritten("rewritten_bom.txt", f"{BOM}a\n", f"{BOM}b\n", f"{BOM}b\n"),
    swapped("bom.txt", "utf-8", f"{BOM}one\ntwo\n", "one", "1"),
    swapped("bom_one_line.txt", "utf-8", f"{BOM}one", "one", "1"),
    swapped("utf16.txt", "utf-16-le", f"{BOM}one 😀\r\ntwo\r\n", "one", "é"),
    swapped("utf16be.txt", "utf-16-be", f"{BOM}one\ntwo\n", "two", "\u0a0a"),
    swapped("utf32.txt", "utf-32-le", f"{BOM}one\ntwo\n", "two", "2"),
    swapped("latin1.txt", "latin-1", "café\none\n", "one", "à"),
    swapped("last_accent.txt", "latin-1", "café\none\n", "café", "tea"),
    swapped("cp1252.txt", "cp1252", "it’s €5\none\n", "one", "two"),
    swapped("cp1251.txt", "cp1251", "привет\none\n", "one", "two"),
    swapped("shift_jis.txt", "shift_jis", "日本語\r\none\r\n", "one", "two"),
    edited("stray_byte.txt", b"caf\xc3\xa9\n\xe9\none\n", "one", "two",
           b"caf\xc3\xa9\n\xe9\ntwo\n"),
    edited("recoded.txt", b"caf\xc3\xa9\nx\xe9\n", "xé", "x", told=["one encoding"]),
    edited("lacks.txt", b"caf\xe9\none\n", "one", "→", told=["cannot hold '→'"]),
    edited("lacks_euro.txt", b"caf\xe9\none\n", "one", "€", told=["cannot hold '€'"]),
    edited("declared.py", "# coding: latin-1\nx = 1\n", "x = 1", "x = '→'", told=["cannot hold"]),
    edited("nul.txt", "one\n", "one", "\0", told=["cannot hold"]),
    edited("unended.txt", "a\nb", "b\n", "b\nc\n", "a\nb\nc"),
    edited("unended_crlf.txt", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
    edited("last_line_gone.txt", "a\nb", "\nb", "", "a"),
    edited("two_newlines.txt", "a\nb\n\n", "b", "c", "a\nc\n\n"),
    rewritten("rewritten_unended.txt", "a", "b\n", "b"),
    rewritten("rewritten_two.txt", "a\n\n", "b\n", "b\n\n"),
    rewritten("empty.txt", "", "a\n", "a\n"),
    edited("emptied.txt", "a\n", "a\n", "", ""),
    rewritten("new/__init__.py", None, "", ""),
    rewritten("new/unended.txt", None, "a", "a"),
    rewritten("new/crlf.bat", None, "a\r\nb\r\n", "a\r\nb\r\n"),
    edited("run.sh", "#!/bin/sh\nexit 1\n", "exit 1", "exit 0", "#!/bin/sh\nexit 0\n", mode=0o755),
    edited("private.txt", "one\n", "one", "1", "1\n", mode=0o600),
    swapped("emoji.txt", "utf-8", "👩‍👩‍👧 e\u0301\n😀 e\u0301 one 😀", "one", "🎉"),
    swapped("separators.txt", "utf-8", "a\fb\nc\u2028d\x85e\x0bf\x1c\none\nz\n", "one", "1"),
    edited("cells.ipynb", notebook(["x = 1\n", "y = 2"]), "y = 2", 'y = "é\\n"\nz = 3',
           notebook(["x = 1\n", 'y = "é\\n"\n', "z = 3"])),
    rewritten("new.ipynb", None, "x = 1\n", told=["valid JSON"]),
    Story("script.py", "x = 1\n", [call("move_file", path="script.py", to="script.ipynb")],
          told=["valid JSON"]),
    edited("conflicted.ipynb", '=======\n{"cells": []}\n', "=======\n", "", '{"cells": []}\n'),
    deleted("gone/shared.sh", "exit 0\n", mode=0o775),
    deleted("gone/plain.txt", "a\r\nb"),
    deleted("gone/empty.txt", ""),
    deleted("gone/latin1.txt", b"caf\xe9\n"),
    deleted("gone/utf16.txt", f"{BOM}a\r\n".encode("utf-16-le")),
    *moved("from/tool.sh", "to/tool.sh", b"# caf\xe9\r\none\r\n", mode=0o750),
    *moved("from/a b.txt", "to/c d.txt", b"one\n"),
]

NAMES = [
    *(
        edited(name, "one\n", "one", "1", "1\n")
        for name in (
            "src/(main)/my dir/[id].py", "nfc/d’écran à.py", "-rf", "--help.txt", "100% #1?.txt",
            "%5B.txt", "c:/drive.txt", "back\\slash.txt", 'say "hi".txt', "trailing ", "*", ":!x",
            "$(touch pwned)`touch pwned`;.txt", "tab\there", "two\nlines", "😀.txt", "~", "a..b",
        )
    ),
    Story(f"nfd/{NFD}", "one\n", [edit("one", "1", "nfd/d’écran à.py")], "1\n"),
    Story("mixed/é-e\u0301", "one\n", [edit("one", "1", "mixed/é-é")], "1\n"),
]
# fmt: on

STORIES = MATCHING + BYTES + NAMES
