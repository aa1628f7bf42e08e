"""What a user does and sees in the workbench."""

import re
import time
from contextlib import suppress
from functools import partial

from playwright import sync_api
from playwright.sync_api import TimeoutError as PlaywrightTimeout

from tests.editors.vscode.launch import PATIENCE, until

sync_api.expect.set_options(timeout=PATIENCE * 1000)

MARKED_LINES = r"""(lines) => lines.map((line) => {
    const parts = [...line.querySelectorAll("span > span")].map((span) => {
        const added = getComputedStyle(span, "::after").content.match(/^"(.+)"$/)?.[1];
        const goes = getComputedStyle(span).textDecorationLine === "line-through";
        return (goes ? `[${span.textContent}]` : span.textContent) + (added ? `{${added}}` : "");
    });
    return parts.join("").replaceAll("][", "").replaceAll("\u00a0", " ");
})"""
TOPS = "(all) => all.map((each) => each.getBoundingClientRect().top)"


def _once_unique(action, *arguments, **options):
    """Playwright fails at once if a locator has two matches, as it may for a moment in a redraw."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return action(*arguments, **options)
        except (AssertionError, sync_api.Error) as error:
            if "strict mode violation" not in str(error) or time.monotonic() > deadline:
                raise
        time.sleep(0.1)


class _Assertions:
    def __init__(self, locator):
        self._assertions = sync_api.expect(locator)

    def __getattr__(self, name):
        return partial(_once_unique, getattr(self._assertions, name))


def expect(locator):
    """As Playwright's, but it also waits for a second match to go."""
    return _Assertions(locator)


class Workbench:
    def __init__(self, page):
        self.page = page
        self.status = page.locator('.statusbar-item[id="assay.assay.status"]')
        self.editor = page.locator(".editor-group-container.active .editor-instance")
        self.cursor = self.editor.get_by_role("textbox").first
        self.tab = page.locator(".editor-group-container.active .tab.active")
        self.dialog = page.locator(".monaco-dialog-box")
        self.toasts = page.locator(".notification-toast")
        self.panel = page.frame_locator('iframe.webview[src*="extensionId=assay"]').frame_locator(
            "#active-frame"
        )
        self.message = self.panel.get_by_role("textbox", name="Message")
        self.conversation = self.panel.get_by_role("main")
        self.tasks = self.panel.get_by_role("navigation", name="Tasks")
        self.quick_input = page.locator(".quick-input-widget")

    def press(self, keys):
        self.page.keyboard.press(keys)

    def run(self, title):
        self._search("F1", f">{title}")
        self.pick(title)

    def open(self, name):
        self._search("Control+p", name)
        self.pick(name)
        expect(self.tab).to_contain_text(name)
        expect(self.cursor).to_be_focused()

    def _search(self, keys, text):
        """A webview that has the focus drops keys until it has loaded, so press again."""

        def is_typed():
            self.press(keys)
            with suppress(PlaywrightTimeout):
                self.quick_input.locator("input").fill(text, timeout=10_000)
                return True
            return False

        until(is_typed, f"the box that {keys} opens")

    def quick_fix(self, title):
        """VS Code drops its request, and says there is none, if a diagnostic changes meanwhile."""
        offer = self.page.locator(".action-widget").get_by_text(title)
        none = self.editor.get_by_text("No code actions available")

        def is_offered():
            self.press("Control+.")
            expect(offer.or_(none).first).to_be_visible()
            if offer.is_visible():
                return True
            self.press("Escape")
            expect(none).to_be_hidden()
            return False

        until(is_offered, "the quick fixes")
        offer.click(force=True)

    def pick(self, label):
        exact = re.compile(f"^{re.escape(label)}$")
        self.quick_input.locator(".label-name").filter(has_text=exact).first.click()

    def answer(self, words, text):
        """Fill in the input box that has these words in its title or its prompt."""
        expect(self.quick_input).to_be_visible()
        expect(self.quick_input).to_contain_text(words)
        box = self.quick_input.locator(".quick-input-box input")
        box.fill(text)
        box.press("Enter")

    def close_modal(self):
        self.page.get_by_role("button", name="Close Modal Editor").click()

    def say(self, text):
        self.message.fill(text)
        self.message.press("Enter")

    def card(self, name):
        """A part of the panel, such as the verdict or a question."""
        return self.panel.get_by_role("region", name=name, exact=True)

    def fold(self, text):
        """A line of the panel that opens."""
        line = self.panel.locator("summary", has_text=text)
        return line.locator("..")

    def hunk(self, text=""):
        """The line of buttons above a hunk."""
        return self.page.locator(".codelens-decoration:visible", has_text="Reject").filter(
            has_text=text
        )

    def top_hunk(self):
        """The page keeps lenses in the order in which they were made."""
        tops = until(lambda: self.hunk().evaluate_all(TOPS), "a hunk")
        return self.hunk().nth(tops.index(min(tops)))

    def box(self, text=""):
        """The box with a hunk's new lines."""
        return self.page.locator(".review-widget:visible").filter(has_text=text)

    def proposes(self, text):
        """Wait for a line that is drawn so, with [words that go] and {words that come}."""
        lines = self.editor.locator(".view-line")
        until(lambda: any(text in line for line in lines.evaluate_all(MARKED_LINES)), repr(text))

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def line(self, text):
        """A line of the buffer in front. The editor draws its spaces as no-break spaces."""
        pattern = re.compile(r"\s".join(map(re.escape, text.split(" "))))
        return self.editor.locator(".view-line").filter(has_text=pattern)


def click(place, name):
    _once_unique(place.get_by_role("button", name=name, exact=True).click)


def use(hunk, title):
    _once_unique(hunk.locator("a", has_text=title).click)


def follow(place, name):
    _once_unique(place.get_by_role("link", name=name, exact=True).click)


def unfold(fold):
    fold.locator("summary").first.press("Enter")


def holds(file, text):
    until(lambda: file.exists() and file.read_text() == text, f"{file.name} to hold {text!r}")


def hears(model, text):
    until(lambda: model.requests and text in model.requests[-1].last, f"the model to hear {text!r}")
