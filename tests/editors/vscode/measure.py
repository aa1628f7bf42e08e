"""Times typing and code actions beside 1,500 hunks and a conversation of 250 turns.

It is not collected with the tests. Run `pytest -s tests/editors/vscode/measure.py`.
"""

import time
from collections import Counter
from statistics import median

import psutil
from playwright.sync_api import expect

from tests.editors import story
from tests.editors.story import FIXED, finish, plan
from tests.support.endpoint import call, say

HUNKS, TURNS, KEYS = 1500, 250, 40
FILES = {
    "calc.py": f"import big\n{FIXED}",
    "big.py": "# Top\nold = new = int\n\n\n"
    + "".join(f"size_{n} = old({n})\n\n\n\n" for n in range(HUNKS)),
    "assay.toml": "max_steps = 300\nevidence_seconds = 0\n" + story.FILES["assay.toml"],
}
PROCESSES = {"window": "--type=renderer", "extension": "--type=extensionHost", "server": "serve"}
OFFERED = "document.querySelector('.action-widget')?.offsetHeight"
TIME_KEYS = """() => {
    if (!window.delays) addEventListener("keydown", ({timeStamp}) => requestAnimationFrame(
        () => setTimeout(() => delays.push(performance.now() - timeStamp))), true);
    window.delays = [];
}"""


def turns():
    for n in range(TURNS - 2):
        yield [say(f"Looking at **step {n}** in `calc.py`."), call("search", pattern=f"word{n}")]
    yield plan("big.py")
    yield finish(call("edit_file", path="big.py", old="old(", new="new(", all=True))


def cpu_seconds():
    used = Counter()
    for process in psutil.Process().children(recursive=True):
        for name, word in PROCESSES.items():
            if (
                process.status() != psutil.STATUS_ZOMBIE
                and word in " ".join(process.cmdline()).split()
            ):
                used[name] += sum(process.cpu_times()[:2])
    return used


def typing(page, *keys):
    page.evaluate(TIME_KEYS)
    before = cpu_seconds()
    for index in range(KEYS):
        page.keyboard.press(keys[index % len(keys)], delay=150)
    delays, used = sorted(page.evaluate("delays")), cpu_seconds() - before
    cpu = ", ".join(f"{name} {1000 * used[name] / KEYS:.0f}" for name in PROCESSES)
    return f"key to frame {median(delays):.0f} ms (worst {delays[-1]:.0f}); CPU ms a key: {cpu}"


def code_actions(code):
    menu, times = code.page.locator(".action-widget:visible"), []
    for _ in range(7):
        started = time.monotonic()
        code.press("Control+.")
        code.page.wait_for_function(OFFERED, polling="raf")
        times.append(1000 * (time.monotonic() - started))
        expect(menu).to_contain_text("accept this hunk")
        code.press("Escape")
        expect(menu).to_have_count(0)
    return f"{median(times):.0f} ms to the menu"


def measure(code):
    code.line("# Top").click()
    print("Typing:", typing(code.page, "x"))
    print("New lines, which move every hunk:", typing(code.page, "Enter", "Backspace"))
    code.line("size_1 ").click()
    # The request that follows a move of the cursor would cancel the one that is timed.
    code.page.wait_for_timeout(2000)
    print("Code actions:", code_actions(code))
    code.message.click()
    before = cpu_seconds()
    code.page.keyboard.type("x" * KEYS, delay=50)
    print(f"The panel's box: {1000 * (cpu_seconds() - before)['window'] / KEYS:.0f} CPU ms a key")


def test_measure(vscode, model, root):
    story.project(root, FILES)
    model.script(*turns())
    code = vscode()
    code.open("big.py")
    code.line("# Top").click()
    print("\nWith no task:", typing(code.page, "x"))
    code.status.click()
    code.say("Renew them all")
    expect(code.status).to_contain_text(f"passed · {HUNKS} to review")
    measure(code)
