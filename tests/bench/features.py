"""What language servers, skills, images, web pages and summaries make a task wait for.

Each is timed through the command line and through the language server, on cachetools (32 files)
and sympy (1,982 files), with basedpyright as the project's server. A tool's time runs from the
model's reply to the next request, in one task. A start's time is a median, after one warm-up. The
check is `true`, so that no run of tests competes for the CPU.
"""

import base64
import html
import itertools
import random
import shutil
import statistics
import struct
import subprocess
import threading
import time
import zlib
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.bench import stage
from tests.bench.client import ASSAY, Client
from tests.bench.server import settle
from tests.bench.stage import HOME, environment, program
from tests.support import calc
from tests.support.endpoint import Endpoint, call, say
from tests.support.projects import write

_HERE = HOME / "features"
_TASK = "Tidy up the helpers"
_SKILLS, _PAGE_CHARS, _IMAGE_SIDE = 50, 300_000, 600
_LATE_SECONDS = 60
_GIVE_UP = call("give_up", reason="It was only timed.")
_STARTS = {
    "none installed": ("bare", _TASK, False),
    "all installed and none used": ("equipped", _TASK, False),
    "with `/skill`": ("equipped", f"/skill7 {_TASK}", False),
    "with an image of 1 MB": ("equipped", _TASK, True),
}


class Subject(NamedTuple):
    name: str
    version: str
    file: str
    function: str
    """It is defined in `file`, and used in others."""
    line: str
    """A line of that function, which occurs once in the file."""

    @property
    def root(self):
        return HOME / self.name


SUBJECTS = (
    Subject("cachetools", "5.5.2", "src/cachetools/keys.py", "hashkey", "    if kwargs:"),
    Subject("sympy", "1.13.3", "sympy/utilities/misc.py", "func_name", "    if '.' in rv:"),
)


def prepare():
    """Two home folders: one bare, and one with skills, a language server and an allowed host."""
    stage.install("servers")
    for each in SUBJECTS:
        stage.unpack_once(each.name, each.version)
    shutil.rmtree(_HERE, ignore_errors=True)
    common = 'context_window = 32000\n[[checks]]\nname = "none"\nrun = "true"\n'
    server = f'command = ["{program("servers", "basedpyright-langserver")}", "--stdio"]'
    equipped = f'allow_hosts = ["127.0.0.1"]\n{common}[language_servers.python]\n{server}\n'
    files = {
        "bare/.config/assay/config.toml": common,
        "equipped/.config/assay/config.toml": f'{equipped}files = ["*.py"]\n',
        "site/page.html": _page(),
        "screenshot.png": _image(),
    }
    for n in range(_SKILLS):
        front = f"---\nname: skill{n}\ndescription: {'Use it for such work. ' * 10}\n---\n"
        files[f"equipped/.agents/skills/skill{n}/SKILL.md"] = front + "Take this step.\n" * 400
    write(_HERE, files)


def _page():
    """A reference page, with a link in each of its short paragraphs."""
    text = (SUBJECTS[1].root / "sympy/polys/polytools.py").read_text()
    parts = (
        f'<h2 id="s{n}">Section {n}</h2>' * (n % 20 == 0)
        + f'<p><a href="#s0">Up</a> <code>{html.escape(part)}</code></p>'
        for n, part in enumerate(text.split("\n\n"))
    )
    return "".join(parts)[:_PAGE_CHARS]


def _image():
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    noise = random.Random(0).randbytes
    rows = b"".join(b"\0" + noise(3 * _IMAGE_SIDE) for _ in range(_IMAGE_SIDE))
    header = b"IHDR" + struct.pack(">2I5B", _IMAGE_SIDE, _IMAGE_SIDE, 8, 2, 0, 0, 0)
    chunks = (header, b"IDAT" + zlib.compress(rows), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


@contextmanager
def command_line(subject, variables):
    """Gives a function that runs one task to its end, and returns when it was asked for."""

    def run(task, with_image):
        image = ["--image", _HERE / "screenshot.png"] if with_image else []
        started = time.time()
        done = subprocess.run(
            [program("assay", "assay"), "run", task, "--check", "true", *image],
            cwd=subject.root,
            env=environment(**variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode != 1:
            raise RuntimeError(done.stdout + done.stderr)
        return started

    yield run


@contextmanager
def language_server(subject, variables):
    data = base64.b64encode((_HERE / "screenshot.png").read_bytes()).decode()

    def run(task, with_image):
        images = [{"name": "screenshot.png", "data": data}] if with_image else []
        started = time.time()
        id = client.do("assay.start", {"task": task, "images": images})["task"]
        ended = client.until(lambda task: task["id"] == id and task["outcome"])
        if ended["outcome"] != "failed":
            raise RuntimeError(ended["reason"])
        return started

    with Client(ASSAY, subject.root, variables) as client:
        client.do("assay.trust")
        settle(client)
        yield run


DOORS = {"`assay run`": command_line, "server": language_server}


@contextmanager
def _opened(door, subject, home):
    with Endpoint() as endpoint:
        variables = {**endpoint.env("openai"), "HOME": str(_HERE / home)}
        with door(subject, variables) as run:
            yield run, endpoint


def starts(door, subject, runs):
    """Seconds to the first request. The ways take turns, so that drift affects all alike."""
    times = {name: [] for name in _STARTS}
    with _opened(door, subject, "bare") as bare, _opened(door, subject, "equipped") as equipped:
        for _, (name, (home, *request)) in itertools.product(range(runs + 1), _STARTS.items()):
            run, endpoint = bare if home == "bare" else equipped
            endpoint.script(_GIVE_UP)
            started = run(*request)
            times[name].append(endpoint.requests[-1].at - started)
    return {f"To the first request, {name}": statistics.median(times[name][1:]) for name in times}


def tools(door, subject):
    """Seconds for each tool. A result that is not the right one is an error, not a figure."""
    times = {}
    with _site() as url, _opened(door, subject, "equipped") as (run, endpoint):
        turns = _turns(subject, url, times)
        next(turns)
        endpoint.script(*[turns.send] * 200)
        run(_TASK, False)
    return times


def _turns(subject, url, times):
    """A generator that is sent each request, and yields the model's reply."""

    def timed(name, turn, expected):
        started = time.time()
        request = yield turn
        if expected not in request.last:
            raise RuntimeError(f"{name}: {request.last[:2000]}")
        times[name] = request.at - started
        return request

    def errors(name, old, undefined):
        """A slow server's errors come with a later result, so the model reads until then."""
        started = time.time()
        request = yield calc.edit(old, f"    if {undefined}:", subject.file)
        times[f"An edit, {name} server"] = request.at - started
        for line in itertools.count(1):
            if f'"{undefined}" is not defined' in request.last:
                break
            if time.time() - started > _LATE_SECONDS:
                raise RuntimeError(f"No error came: {request.last[:2000]}")
            time.sleep(0.5)
            request = yield calc.read(subject.file, start_line=1, end_line=1, column=line)
        times[f"Until its errors come, {name} server"] = request.at - started

    yield
    yield [calc.plan(), calc.read(subject.file, end_line=1)]
    yield from errors("cold", subject.line, "first_typo")
    yield from errors("warm", "    if first_typo:", "second_typo")
    text = (subject.root / subject.file).read_text()
    line = text[: text.index(f"def {subject.function}(")].count("\n") + 1
    rename = call(
        "rename_symbol", path=subject.file, line=line, name=subject.function, to="renamed"
    )
    yield from timed("`rename_symbol`", rename, "Renamed")
    yield from timed("`use_skill`", call("use_skill", name="skill7"), "Take this step")
    request = yield from timed("`fetch_url`, 300 kB", call("fetch_url", url=url), "read on")
    for start in itertools.count(20_000, 20_000):
        if "nearly full" in request.last:
            break
        more = call("fetch_url", url=url, start=start)
        request = yield from timed("`fetch_url`, reading on", more, "read on")
    yield from timed("From a summary to the next request", say("All is known."), "All is known.")
    yield _GIVE_UP


@contextmanager
def _site():
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = partial(Quiet, directory=_HERE / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/page.html"
        server.shutdown()
