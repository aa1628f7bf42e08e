import os
import subprocess
import sys

import pytest

from tests.support.endpoint import Endpoint, say, status

PROGRAM = """
import sys
from assay.lazy_sdks import LazySdks

name, client = sys.argv[1:]
sys.meta_path.insert(0, LazySdks(name))
sdk = __import__(name)
first, few = getattr(sdk, client), len(sys.modules)
assert all(hasattr(sdk, each) for each in sdk.__all__)
assert getattr(sdk, client) is first and not hasattr(sdk, "no_such_name")
assert len(sys.modules) > few + 100
"""


@pytest.mark.parametrize("names", [("anthropic", "AsyncAnthropic"), ("openai", "AsyncOpenAI")])
def test_an_sdk_loads_in_part_and_still_has_every_name(names):
    done = subprocess.run([sys.executable, "-c", PROGRAM, *names], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")


CONVERSATION = """
import asyncio, sys
from assay.lazy_sdks import LazySdks
from assay.config.settings import Settings
from assay.models.connect import ping, warm
from assay.models.conversation import ModelError

name, url, is_warm = sys.argv[1:]
sys.meta_path.insert(0, LazySdks(name))
settings = Settings(provider=name, base_url=url, model="scripted")
if is_warm:
    warm(settings)
for _ in range(2):
    try:
        print(asyncio.run(ping(settings)))
    except ModelError as error:
        print(error)
    print(sum(module.startswith((f"{name}.", "httpcore2.")) for module in sys.modules))
"""


def a_reply_and_a_refusal(name, *, is_warm):
    with Endpoint() as endpoint:
        endpoint.script(say("OK"), status(400, message="Not today"))
        arguments = (name, endpoint.base_url(name), "yes" * is_warm)
        done = subprocess.run(
            [sys.executable, "-c", CONVERSATION, *arguments],
            env=os.environ | endpoint.env(name),
            capture_output=True,
            text=True,
        )
    assert done.stderr == ""
    reply, at_first, refusal, at_last = done.stdout.splitlines()
    assert reply.startswith("scripted answered.")
    assert "Not today" in refusal
    return int(at_first), int(at_last)


@pytest.mark.parametrize("name", ["anthropic", "openai"])
def test_a_reply_needs_few_of_an_sdks_modules_and_a_refusal_still_gets_its_own(name):
    at_first, _ = a_reply_and_a_refusal(name, is_warm=False)
    assert at_first < 100


@pytest.mark.parametrize("name", ["anthropic", "openai"])
def test_after_warming_a_refusal_loads_nothing_on_the_event_loop(name):
    at_first, at_last = a_reply_and_a_refusal(name, is_warm=True)
    assert at_first == at_last


CONNECTIONS = """
import sys
from assay.lazy_sdks import LazySdks

sys.meta_path.insert(0, LazySdks())
import httpcore2, httpx2

httpx2.AsyncClient(trust_env=False)
assert "socksio" not in sys.modules
pool = httpx2.AsyncHTTPTransport(proxy="socks5://127.0.0.1:1")._pool
assert type(pool).__name__ == "AsyncSOCKSProxy" and isinstance(pool, httpcore2.AsyncConnectionPool)
assert httpcore2.__version__ and all(hasattr(httpcore2, each) for each in httpcore2.__all__)
"""


def test_a_kind_of_connection_loads_when_it_is_asked_for():
    done = subprocess.run([sys.executable, "-c", CONNECTIONS], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")


AT_ONCE = """
import sys
from concurrent.futures import ThreadPoolExecutor
from assay.lazy_sdks import LazySdks

sys.meta_path.insert(0, LazySdks())
import httpcore2

with ThreadPoolExecutor(8) as threads:
    assert len(set(threads.map(lambda _: httpcore2.AsyncSOCKSProxy, range(8)))) == 1
"""


def test_threads_that_ask_at_once_each_get_the_name():
    done = subprocess.run([sys.executable, "-c", AT_ONCE], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
