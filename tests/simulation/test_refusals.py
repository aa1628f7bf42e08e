"""A refusal to write leaves the task as it was."""

import pytest

from assay.core.errors import AssayError
from assay.engine.engine import Engine
from assay.engine.review import applying
from assay.engine.running.request import TaskRequest
from assay.task.records import TaskDescription


async def test_asking_twice_does_not_write_the_hunks_that_still_fit(root):
    engine = Engine(lambda _: None)
    live = engine.create(root, TaskRequest(TaskDescription("Renew"))).task.live
    live.draft = live.draft.write("a.txt", ("old\n",), ("new\n",)).write("b.txt", None, ("b\n",))
    (root / "a.txt").write_text("mine\n")

    for _ in range(2):
        with pytest.raises(AssayError, match="Nothing was written"):
            await engine.find().apply(applying.Expect.ANYTHING)
    await engine.close()

    assert {file.name: file.read_text() for file in root.iterdir()} == {"a.txt": "mine\n"}
