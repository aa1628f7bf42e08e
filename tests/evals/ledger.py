"""Results on disk, a line each, so that a run can stop anywhere and go on later."""

import json
from contextlib import suppress


class Ledger:
    def __init__(self, file):
        self.file = file
        self._records = {}
        file.parent.mkdir(parents=True, exist_ok=True)
        for line in file.read_text("utf-8").split("\n") if file.exists() else ():
            with suppress(json.JSONDecodeError):
                record = json.loads(line)
                self._records[record["task"], record["name"]] = record

    def get(self, task, name):
        return self._records.get((task, name))

    def of(self, task):
        return [record for record in self._records.values() if record["task"] == task]

    def add(self, task, name, **facts):
        record = self._records[task, name] = {"task": task, "name": name, **facts}
        with self.file.open("a", encoding="utf-8") as lines:
            # The break comes first, to set this record apart from one that a kill has torn.
            lines.write("\n" + json.dumps(record))
        return record
