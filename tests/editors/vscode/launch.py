"""Building the extension, and running code-server and a browser that reach only loopback."""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from tests.support.programs import need

EXTENSION = Path(__file__).parents[3] / "editors" / "vscode"
PATIENCE = 150

QUIET_SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "json.schemaDownload.enable": False,
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    # A webview takes the focus when it has loaded, which would close the palette.
    "workbench.quickOpen.closeOnFocusLost": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
DARK = {"workbench.colorTheme": "Dark Modern", "window.autoDetectColorScheme": False}
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
]


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


def copy_of_extension(folder):
    """It is built in a copy, so that test processes running side by side share nothing."""
    npm = need("npm")
    copy = folder / "extension"
    shutil.copytree(EXTENSION, copy, ignore=shutil.ignore_patterns("node_modules", "dist"))
    if (EXTENSION / "node_modules").is_dir():
        (copy / "node_modules").symlink_to(EXTENSION / "node_modules")
    else:
        subprocess.run([npm, "ci"], cwd=copy, check=True, stdin=subprocess.DEVNULL)
    return copy


def package(copy):
    subprocess.run([need("npm"), "run", "package"], cwd=copy, check=True, stdin=subprocess.DEVNULL)
    return copy / "assay.vsix"


def write_settings(file, settings):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(settings))


@contextmanager
def code_server(home, vsix, *flags):
    """Yields the address of a code-server whose files are all under `home`."""
    command = [need("code-server"), "--config", home / "config.yaml"]
    command += ["--user-data-dir", home, "--extensions-dir", home / "extensions"]
    environment = {**os.environ, "EXTENSIONS_GALLERY": "{}", "XDG_DATA_HOME": str(home)}
    # Otherwise a login shell's environment replaces the test's.
    environment["VSCODE_CLI"] = "1"
    # Set when the tests run in an editor's terminal, where code-server would talk to that editor.
    environment.pop("VSCODE_IPC_HOOK_CLI", None)
    options = {"env": environment, "stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
    subprocess.run([*command, "--install-extension", vsix], check=True, **options)
    command += ["--auth", "none", "--bind-addr", "127.0.0.1:0", *flags]
    command += ["--disable-telemetry", "--disable-update-check", "--disable-proxy"]
    log = home / "code-server.log"
    started = re.compile(r"listening on (http://127\.0\.0\.1:\d+)|error timed out")
    # On a busy machine, code-server gives up on its own child process after a few seconds.
    for _ in range(3):
        with log.open("w") as output, _process_tree(command, stdout=output, **options):
            if address := until(lambda: started.search(log.read_text()), "code-server")[1]:
                yield address
                return
    raise AssertionError(f"code-server did not start: {log.read_text()}")


@contextmanager
def _process_tree(command, **options):
    process = psutil.Popen(command, **options)
    try:
        yield
    finally:
        # Ending the launcher alone would leave its children running.
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


@contextmanager
def browser_page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"), args=QUIET_BROWSER)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(PATIENCE * 1000)
        yield page
        browser.close()
