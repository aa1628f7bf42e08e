"""What a user does and sees in the workbench."""

import re

from playwright.sync_api import expect

from tests.editors.vscode.launch import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


class Workbench:
    def __init__(self, page):
        self.page = page
        self.status = page.locator('.statusbar-item[id="assay.assay.status"]')
        self.editor = page.locator(".editor-group-container.active .editor-instance")
        self.cursor = self.editor.get_by_role("textbox").first
        self.tab = page.locator(".editor-group-container.active .tab.active")
        self.dialog = page.locator(".monaco-dialog-box")
        self.side_view = page.locator(".part.sidebar")
        self.quick_input = page.locator(".quick-input-widget")

    def press(self, keys):
        self.page.keyboard.press(keys)

    def run(self, title):
        self.press("F1")
        self.quick_input.locator("input").fill(f">{title}")
        self.pick(title)

    def open(self, name):
        self.press("Control+p")
        self.quick_input.locator("input").fill(name)
        self.pick(name)
        expect(self.tab).to_contain_text(name)
        expect(self.cursor).to_be_focused()

    def pick(self, label):
        exact = re.compile(f"^{re.escape(label)}$")
        self.quick_input.locator(".label-name").filter(has_text=exact).first.click()

    def answer(self, title, text):
        """Fill in the input box that has this title."""
        expect(self.quick_input.locator(".quick-input-title")).to_have_text(title)
        box = self.quick_input.locator(".quick-input-box input")
        box.fill(text)
        box.press("Enter")

    def review(self, title):
        """Open the question that the status bar announces."""
        expect(self.status).to_have_accessible_name(re.compile(f"(?=.*needs you).*{title}"))
        self.status.click()

    def hunk(self, text=""):
        """The box under a hunk."""
        return self.page.locator(".review-widget:visible").filter(has_text=text)

    def notification(self, text):
        """It is read from the list of them, since a toast may fade before a slow machine looks."""
        self.run("Notifications: Show Notifications")
        return self.page.locator(".notifications-center .monaco-list-row").filter(has_text=text)

    def row(self, text):
        return self.side_view.get_by_role("treeitem").filter(has_text=text)

    def line(self, text):
        """A line of the buffer in front. The editor draws its spaces as no-break spaces."""
        pattern = re.compile(r"\s".join(map(re.escape, text.split(" "))))
        return self.editor.locator(".view-line").filter(has_text=pattern)


def click(place, name):
    place.get_by_role("button", name=name, exact=True).click()
