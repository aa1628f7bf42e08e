"""Passing a case's requests to whoever plays the model, and their turns back, through files."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

from tests.evals.opinions.cases import verify
from tests.support.endpoint import Endpoint, call, say
from tests.support.endpoint.received import _text

_MAX_TURNS, _PAGE, _POLL = 25, 26_000, 0.3
_PLAYER_SECONDS, _WAIT_SECONDS = 3600, 500


def _put(file, text):
    (unfinished := file.with_suffix(".part")).write_text(text)
    unfinished.rename(file)


def _first(files, seconds):
    """Wait for one of these to exist."""
    end = time.monotonic() + seconds
    while not (found := next(filter(Path.exists, files), None)) and time.monotonic() < end:
        time.sleep(_POLL)
    return found


def _parts(text):
    parts = json.loads(text)
    if not (isinstance(parts, list) and parts):
        raise ValueError("it is not a list with something in it")
    return [say(p) if isinstance(p, str) else call(p["name"], **p.get("input", {})) for p in parts]


def serve(folder):
    """Run the case to its end."""
    play, began, turns = folder / "play", time.monotonic(), 0

    def turn(request):
        nonlocal turns
        turns += 1
        text = request.last
        if not request.extends_previous:
            tools = "\n".join(map(json.dumps, request.body.get("tools", [])))
            text = f"=== SYSTEM\n{request.system}\n=== TOOLS\n{tools}\n=== MESSAGES\n"
            text += _text(request.messages)
        _put(play / f"request-{turns}.txt", text)
        reply = _first([play / f"reply-{turns}.json"], _PLAYER_SECONDS)
        return _parts(reply.read_text()) if reply else call("give_up", reason="No turn came.")

    result = {}
    try:
        with Endpoint() as endpoint:
            endpoint.script(*[turn] * _MAX_TURNS)
            task = json.loads((folder / "case.json").read_text())["task"]
            options = ("--second-opinion", f"--task={task}", f"--max-steps={_MAX_TURNS}")
            result = verify(folder, *options, env=endpoint.env())
    finally:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds, cpu = time.monotonic() - began, used.ru_utime + used.ru_stime
        record = {"result": result, "turns": turns, "seconds": seconds, "cpu": cpu}
        _put(play / "ended.json", json.dumps(record, indent=1))


def play(folder, step, command):
    """Start the case, send a turn or turn a page. Returns what the player is to see."""
    files = folder / "play"
    if not files.exists():
        files.mkdir()
        with (files / "relay.log").open("w") as log:
            words = [sys.executable, "-m", __package__, folder.parent, "serve", folder.name]
            subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
    number = len(list(files.glob("reply-*.json"))) + 1
    if step == "reply":
        if not (files / f"request-{number}.txt").exists():
            return f"No request is waiting. Run: {command}"
        try:
            _parts(text := sys.stdin.read())
        except (ValueError, TypeError, KeyError) as error:
            return f"Not sent, since it is not a JSON list of text and tool calls: {error!r}"
        _put(files / f"reply-{number}.json", text)
        number += 1
    found = _first([ended := files / "ended.json", files / f"request-{number}.txt"], _WAIT_SECONDS)
    if found in (None, ended):
        return "The task has ended" if found else f"Still working. Run: {command}"
    text, page = found.read_text(), int(step) if step.isdigit() else 1
    more = f"\n[continued: {command} {page + 1}]" if len(text) > page * _PAGE else ""
    return text[(page - 1) * _PAGE : page * _PAGE] + more
