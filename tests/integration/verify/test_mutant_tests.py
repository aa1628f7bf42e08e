"""Which tests a mutant is tried on."""

from assay.verdicts.evidence import gathering

CACHED = """
    --- cart.py
    import functools

    def rate(n):
        return n

    @functools.cache
    def total():
        return rate(1)
    --- test_cart.py
    import cart

    def test_fills_the_cache():
        cart.total()

    def test_reads_it():
        assert cart.total() == 3
"""


async def test_a_mutant_meets_the_tests_that_read_its_result_from_a_cache(task, monkeypatch):
    monkeypatch.setattr(gathering, "SLOW_SECONDS", 0)
    task.start(CACHED, "python -m pytest -q")
    task.edit("cart.py", "return n", "return n + 2")
    (found,) = (await task.verifier.evidence(task.view, await task.verify(), 600)).hunks
    assert (found.support, found.survivors) == ("needed", ())
