"""What a plugin does with `assay/changes`."""


def whole_state(before, changes):
    """The new state, with each task and hunk that `changes` gives as an id taken from `before`."""
    known = {each["id"]: each for task in before["tasks"] for each in (task, *task["hunks"])}

    def whole(item):
        return known[item] if isinstance(item, str) else item

    tasks = map(whole, changes["tasks"])
    return changes | {"tasks": [task | {"hunks": [*map(whole, task["hunks"])]} for task in tasks]}
