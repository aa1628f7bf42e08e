"""Makes the pictures in docs/images from a task in a real VS Code, with model-written turns.

It is not collected with the tests. Run `pytest tests/editors/vscode/record.py`, with Pillow.
"""

import subprocess
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from tests.editors import story
from tests.editors.story import edit
from tests.editors.vscode import launch
from tests.editors.vscode.workbench import click
from tests.support import projects
from tests.support.endpoint import Gate, call, say

IMAGES = Path(__file__).parents[3] / "docs" / "images"

CART = '''"""What an order costs, in cents."""

BULK = 10


def line_total(price, quantity):
    total = price * quantity
    if quantity > BULK:
        total = round(total * 0.9)
    return total


def shipping(quantity):
    return 0 if quantity > BULK else 499


def tax(total):
    return int(total * 0.19)
'''
TESTS = """from cart import line_total, shipping


def test_small_order():
    assert line_total(250, 2) == 500


def test_ten_is_bulk():
    assert line_total(100, 10) == 900


def test_ten_pay_for_shipping():
    assert shipping(10) == 499
"""
TASK = "Ten items should get the bulk discount. See @ca"
STEPS = ["Count ten items as bulk", "Get the checks to pass"]


MORE_TESTS = """import pytest
from cart import line_total, tax


def test_tax_is_rounded():
    assert tax(10) == 2


def test_empty_order():
    with pytest.raises(ValueError):
        line_total(100, 0)
"""
GUARD = '    if quantity < 1:\n        raise ValueError("An order needs an item")\n'
TIDYING = [
    edit("    total = price", f"{GUARD}    total = price", "cart.py"),
    edit("BULK = 10", "BULK = 10  # items", "cart.py"),
    edit("int(total", "round(total", "cart.py"),
    call("write_file", path="test_more.py", content=MORE_TESTS),
]


def plan(done):
    return call("set_plan", steps=[{"text": step, "done": done} for step in STEPS])


class Film:
    def __init__(self, page):
        self.page, self.frames, self.durations = page, [], []

    def hold(self, seconds):
        self.frames.append(Image.open(BytesIO(self.page.screenshot())).convert("RGB"))
        self.durations.append(round(seconds * 1000))

    def save(self, file):
        """The frames share a palette, so that each stores only what has changed."""
        width, height = self.frames[0].size
        strip = Image.new("RGB", (width, height * len(self.frames)))
        for index, frame in enumerate(self.frames):
            strip.paste(frame, (0, height * index))
        palette = strip.quantize(255, Image.Quantize.MAXCOVERAGE)
        first, *rest = (f.quantize(palette=palette, dither=Image.Dither.NONE) for f in self.frames)
        first.save(file, save_all=True, append_images=rest, duration=self.durations, loop=0)


def test_record(vscode, model, root):
    files = {name: story.FILES[name] for name in ("pytest.ini", "assay.toml")}
    projects.commit_all(projects.write(root, files | {"cart.py": CART, "test_cart.py": TESTS}))
    subprocess.run(["assay", "trust", "--yes"], cwd=root, check=True)
    turns = [
        Gate([call("read_file", path="cart.py"), plan(False)]),
        Gate(
            [
                say("`cart.py:8` leaves out an order of **exactly** ten."),
                edit("BULK = 10", "BULK = 9", "cart.py"),
                call("finish", summary="Ten items now count as bulk."),
            ]
        ),
        Gate(
            [
                say("Shipping uses `BULK` too, so the comparison must change instead."),
                edit("BULK = 9", "BULK = 10", "cart.py"),
                edit("> BULK:", ">= BULK:", "cart.py"),
                plan(True),
                call("finish", summary="Ten items get the discount, and shipping is as it was."),
            ]
        ),
    ]
    model.script(*turns)
    prices = {"assay.prices": {"input": 3, "output": 15}}
    plain = {"breadcrumbs.enabled": False, "editor.scrollBeyondLastLine": False}
    code = vscode(launch.DARK | plain, machine=prices)
    page, film = code.page, Film(code.page)
    page.set_viewport_size({"width": 1200, "height": 760})
    code.open("cart.py")
    code.press("Alt+a")
    expect(code.fold("Ready")).to_be_visible()
    side = page.locator(".part.sidebar").bounding_box()
    page.mouse.move(side["x"] + side["width"], 400)
    page.mouse.down()
    page.mouse.move(470, 400)
    page.mouse.up()
    page.mouse.move(900, 700)
    code.message.focus()
    film.hold(1.2)

    for word in TASK.split(" ")[:-1]:
        page.keyboard.type(f"{word} ")
        film.hold(0.16)
    page.keyboard.type(TASK.split(" ")[-1])
    expect(code.panel.get_by_role("option", name="cart.py").first).to_be_visible()
    film.hold(0.9)
    code.press("Tab")
    film.hold(0.5)
    code.press("Enter")
    for turn, seen, seconds in zip(
        turns, ("Ten items", STEPS[0], "Attempt 1: failed"), (0.8, 1.4, 3), strict=True
    ):
        launch.until(turn.reached.is_set, "the model's turn")
        expect(code.panel.locator("body")).to_contain_text(seen)
        expect(code.conversation).to_contain_text("Waiting for the model")
        film.hold(seconds)
        turn.open()
    expect(code.conversation).to_contain_text("Shipping uses")
    code.proposes("quantity >{=} BULK")
    film.hold(1.2)
    expect(code.hunk()).to_contain_text("test_ten_is_bulk")
    expect(code.card("Verdict")).to_contain_text("3 passed")
    film.hold(4)

    code.run("Preferences: Color Theme")
    code.pick("Light Modern")
    expect(code.panel.locator("body.vscode-light")).to_be_visible()
    expect(code.quick_input).to_be_hidden()
    page.mouse.move(900, 700)
    page.screenshot(path=IMAGES / "vscode.png")
    code.run("Preferences: Color Theme")
    code.pick("Dark Modern")
    expect(code.panel.locator("body.vscode-dark")).to_be_visible()

    click(code.card("Changes"), "Accept All")
    expect(code.card("Verdict")).to_contain_text("1 hunk accepted")
    expect(page.locator(".tab.dirty")).to_have_count(0)
    page.mouse.move(900, 700)
    film.hold(3)
    film.save(IMAGES / "vscode.gif")

    model.script([*TIDYING, call("finish", summary="Done.")])
    code.say("Round the tax, and refuse empty orders")
    code.run("View: Toggle Primary Side Bar Visibility")
    expect(code.hunk("needed by")).to_be_visible()
    expect(code.hunk("still pass")).to_be_visible()
    page.mouse.move(900, 740)
    area = code.editor.bounding_box() | {"height": 550}
    page.screenshot(path=IMAGES / "vscode-review.png", clip=area)
