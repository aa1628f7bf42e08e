"""tape names its tests in comments, and gives most assertions the same name."""

RUNNER = """\
import glob, sys
points = [line.split() for name in sorted(glob.glob("test/*.txt")) for line in open(name)]
print("TAP version 13")
for number, (title, one, other) in enumerate(points, 1):
    print(f"# {title}\\n{'ok' if one == other else 'not ok'} {number} should be equal")
print(f"1..{len(points)}")
sys.exit(any(one != other for _, one, other in points))
"""


async def test_a_new_test_does_not_renumber_an_old_failure(task):
    task.start({"run.py": RUNNER, "test/b.txt": "adds 1 1\ndoubles 1 2\n"}, "python run.py")
    task.write("test/a.txt", "halves 1 1\n")

    verdict = await task.verify()
    assert verdict.status == "no_new_failures", verdict.reason
    assert [each.id for each in verdict.failures] == ["doubles > should be equal"]
