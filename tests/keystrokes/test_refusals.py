"""A refusal to write leaves the task as it was."""

import pytest

from assay.engine import applying
from assay.engine.engine import Engine
from assay.engine.order import Order
from assay.errors import AssayError
from assay.task.task import Brief


async def test_asking_twice_does_not_write_hunks_onto_a_changed_file(root):
    engine = Engine(lambda _: None)
    runner = engine.create(root, Order(Brief("Renew"))).runner
    runner.task.live.draft = runner.task.draft.write("a.txt", ("old\n",), ("new\n",))
    (root / "a.txt").write_text("mine\nold\n")

    for _ in range(2):
        with pytest.raises(AssayError, match="Nothing was written"):
            await applying.apply_all(runner)
    await engine.close()

    assert (root / "a.txt").read_text() == "mine\nold\n"
