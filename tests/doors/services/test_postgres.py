"""The manual's recipe, on a real server that holds the user's data. Turns are model-written."""

import asyncio
import os
import signal
import subprocess
import sys
import threading

import pytest

import assay as api
from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.doors.services.conftest import changed_files, project, recipe
from tests.integration.sandbox.bench import until
from tests.support.calc import finish, plan
from tests.support.endpoint import call
from tests.support.postgres import postgres
from tests.support.projects import write
from tests.support.scripted import Scripted

SHOP = {
    "models.py": 'COLUMNS = ["id"]\n',
    "migrations/001.sql": "create table orders (id text)",
    "db.py": """\
import os, subprocess

def sql(statement):
    words = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement, os.environ["DATABASE_URL"]]
    return subprocess.check_output(words, text=True).split()
""",
    "migrate.py": """\
import pathlib, sys
from db import sql
from models import COLUMNS

def up():
    done = sql("create table if not exists applied (name text); select name from applied")
    for file in sorted(pathlib.Path("migrations").iterdir()):
        if file.name not in done:
            sql(f"{file.read_text()}; insert into applied values ('{file.name}')")
            print("applied", file.name)

def generate():
    have = sql("select column_name from information_schema.columns where table_name = 'orders'")
    for name in set(COLUMNS) - set(have):
        pathlib.Path(f"migrations/002_{name}.sql").write_text(f"alter table orders add {name} text")

if __name__ == "__main__":
    globals()[sys.argv[1]]()
""",
    "test_shop.py": """\
import migrate
from db import sql
from models import COLUMNS

def test_orders_have_every_column():
    migrate.up()
    sql(f"select {', '.join(COLUMNS)} from orders")
""",
}
MIGRATION = call(
    "write_file", path="migrations/002.sql", content="alter table orders add note text"
)


@pytest.fixture(scope="module")
def server():
    with postgres() as server:
        yield server


@pytest.fixture
def shop(root, server, monkeypatch):
    """The project, whose user has data in a database that must come through unchanged."""
    for name, value in {**server.env, "DATABASE_URL": "postgresql:///shop"}.items():
        monkeypatch.setenv(name, value)
    project(root, recipe("PostgreSQL"), SHOP)
    server.sql("create database shop")
    subprocess.run([sys.executable, "-B", "migrate.py", "up"], cwd=root, check=True)
    server.sql("insert into orders values ('mine')", "shop")
    yield root
    try:
        assert server.databases() == ["postgres", "shop"]
        assert server.sql("select * from orders, applied", "shop") == ["mine|001.sql"]
    finally:
        server.sql("drop database shop")


def adds_column(name):
    return Scripted(
        [
            plan(),
            call("read_file", path="models.py"),
            call("edit_file", path="models.py", old='"id"', new=f'"id", "{name}"'),
            call(
                "run_command",
                command="python migrate.py generate && python migrate.py up",
                network=True,
            ),
            call("run_checks", tests=["test_shop.py"]),
        ],
        [finish()],
    )


@pytest.mark.parametrize("isolation", ["overlay", "mirror"])
async def test_two_tasks_at_once_generate_and_apply_their_migrations(shop, monkeypatch, isolation):
    monkeypatch.setenv("ASSAY_ISOLATION", isolation)
    models = {name: adds_column(name) for name in ("note", "total")}
    both_are_asked = threading.Barrier(2)

    def run(name):
        with api.Session(f"Add {name}", root=shop, model=models[name]) as session:
            assert "migrate.py generate" in session.next_action().arguments["command"]
            both_are_asked.wait(60)
            session.approve()
            return session.result()

    results = await asyncio.gather(*(asyncio.to_thread(run, name) for name in models))

    for (name, model), result in zip(models.items(), results, strict=True):
        assert result.outcome == "passed", result.reason
        assert changed_files(result.diff) == [f"migrations/002_{name}.sql", "models.py"]
        *_, command, single_test = model.results(1)
        assert f"applied 002_{name}.sql" in command and "1 passed" in single_test


@pytest.mark.parametrize(
    ("isolation", "ending"),
    [("overlay", signal.SIGINT), ("overlay", signal.SIGKILL), ("mirror", signal.SIGKILL)],
)
async def test_no_database_outlives_a_cancel_or_a_kill(
    shop, server, assay, endpoint, isolation, ending
):
    waits = "from db import sql\n\ndef test_waits():\n    sql('select pg_sleep(100)')\n"
    endpoint.script(
        [plan(), MIGRATION, call("write_file", path="test_a.py", content=waits), finish()]
    )
    sleeping = "select datname from pg_stat_activity where wait_event = 'PgSleep'"

    with assay.start("run", "Add a note", env={"ASSAY_ISOLATION": isolation}) as process:
        await until(lambda: server.sql(sleeping))
        assert server.sql("select note from orders", *server.sql(sleeping)) == []
        os.kill(process.pid, ending)
        process.communicate()

    if ending == signal.SIGKILL:
        await until(lambda: server.databases() == ["postgres", "shop"])


def test_without_a_setup_a_new_migration_is_kept_from_the_users_database(shop, assay, endpoint):
    def configure(settings):
        write(shop, {"assay.toml": settings})
        Trust(shop).trust(load_settings(shop).settings.checks)

    configure(recipe("PostgreSQL").partition("env = ")[0])
    endpoint.script([plan(), MIGRATION, finish()], [finish()])

    result = assay.json("run", "Add a note")

    assert result["outcome"] == "unverified"
    assert "migrations/002.sql" in result["reason"] and "`setup`" in result["reason"]
    assert "network = true" not in result["reason"]
    configure(recipe("PostgreSQL"))
    assert assay.json("resume")["outcome"] == "passed"
