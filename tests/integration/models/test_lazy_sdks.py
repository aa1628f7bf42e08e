import subprocess
import sys

import pytest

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
