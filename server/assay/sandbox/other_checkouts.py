"""A JavaScript package of the workspace that node would load from another checkout. It blocks.

That happens in a git worktree that lies inside the main checkout, or that links to its
`node_modules`: the links in there lead to the main checkout's packages.
"""

from pathlib import Path

from assay.sandbox.environment import upward
from assay.sandbox.files import setting
from assay.workspace.snapshot import Snapshot


def doubt(snapshot: Snapshot) -> str | None:
    root = snapshot.root
    folders = {each for path in snapshot.watched for each in upward((root / path).parent, root)}
    for package in sorted(folders - {root}):
        name = setting(package / "package.json", "name")
        if isinstance(name, str) and (other := _loaded_from(name, root)):
            place = package.relative_to(root)
            if other != package and other.parts[-len(place.parts) :] == place.parts:
                return (
                    f"Node loads {name} from {other}, not from this workspace. "
                    f"Install the packages in {root}, in a node_modules of its own."
                )
    return None


def _loaded_from(name: str, root: Path) -> Path | None:
    places = (folder / "node_modules" / name for folder in (root, *root.parents))
    found = next((place.resolve() for place in places if place.exists()), None)
    return found if found and "node_modules" not in found.parts else None
