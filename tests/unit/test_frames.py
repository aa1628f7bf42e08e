import pytest

from assay.ecosystems.base.frames import own_frames

NODE = """\
Error: column "note" does not exist
    at Parser.parse (/shop/node_modules/pg-protocol/dist/parser.js:283:98)
    at Socket.emit (node:events:517:28)
    at list (/shop/orders.js:4:9)
    at async Test.run (node:internal/test_runner/test:632:9) {
  code: '42703'
}"""
RUBY = """\
PG::UndefinedColumn
     # /var/lib/gems/3.1.0/gems/activerecord-7.1.0/lib/base.rb:55:in `exec'
     # ./gems/shop/orders.rb:4:in `list'"""


def test_library_frames_become_a_count_and_the_error_stays():
    assert own_frames(NODE).splitlines() == [
        'Error: column "note" does not exist',
        "  [2 library frames left out]",
        "    at list (/shop/orders.js:4:9)",
        "  [1 library frame left out]",
        *("{", "  code: '42703'", "}"),
    ]
    assert "activerecord" not in own_frames(RUBY) and "orders.rb:4" in own_frames(RUBY)


@pytest.mark.parametrize(
    "text",
    [
        NODE.replace("/shop/orders.js", "/shop/node_modules/knex/run.js"),
        "a.py:3: in f\n    g()\n.venv/lib/python3.13/site-packages/x.py:9: UserWarning: it is old",
        "at f (a.ts:1:2)\nnode_modules/x/a.d.ts:1:2 - error TS2304: Cannot find name 'Y'.",
    ],
)
def test_what_only_a_library_explains_is_kept(text):
    assert own_frames(text) == text
