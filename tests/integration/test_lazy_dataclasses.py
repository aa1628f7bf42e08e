import subprocess
import sys

import pytest

PROGRAM = """
import copy, inspect, pickle, sys
from dataclasses import dataclass, field, replace
from assay.lazy_dataclasses import put_off_methods

if sys.argv[1] == "lazy":
    put_off_methods()
compiled = []
sys.addaudithook(lambda event, _: event == "compile" and compiled.append(event))

@dataclass(frozen=True, order=True)
class Place:
    path: str
    line: int = 1
    note: str = field(default="", compare=False, repr=False)

@dataclass(slots=True)
class Folder:
    inside: list = field(default_factory=list)

print(len(compiled))
place, folder = Place("a.py"), Folder()
folder.inside.append(folder)
for expression in sys.argv[2:]:
    try:
        print(eval(expression))
    except Exception as error:
        print(type(error).__name__)
"""
ANSWERS = {
    "place": "Place(path='a.py', line=1)",
    "folder": "Folder(inside=[...])",
    "place == replace(place, note='seen'), place == replace(place, line=2)": "(True, False)",
    "place == ('a.py', 1), Folder() == Folder()": "(False, True)",
    "place < Place('b.py')": "True",
    "len({place, copy.deepcopy(place), pickle.loads(pickle.dumps(place))})": "1",
    "hash(folder)": "TypeError",
    "setattr(place, 'line', 2)": "FrozenInstanceError",
    "delattr(place, 'line')": "FrozenInstanceError",
    "[*inspect.signature(Place).parameters]": "['path', 'line', 'note']",
    "Place.__eq__.__qualname__": "Place.__eq__",
}


def printed(way, *expressions):
    command = [sys.executable, "-c", PROGRAM, way, *expressions]
    compiled, *answers = subprocess.check_output(command, text=True).splitlines()
    return int(compiled), answers


@pytest.mark.parametrize("way", ["plain", "lazy"])
def test_a_dataclass_behaves_the_same_either_way(way):
    _, answers = printed(way, *ANSWERS)

    assert answers == list(ANSWERS.values())


def test_defining_a_dataclass_compiles_once():
    assert printed("lazy") == (2, [])
