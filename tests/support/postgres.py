"""A real PostgreSQL server, in a temporary folder and on a port of its own."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import need


class Postgres:
    def __init__(self, port):
        self.env = {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGUSER": "shop"}

    def sql(self, statement, database="postgres"):
        words = [need("psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement, database]
        return subprocess.check_output(words, env=os.environ | self.env, text=True).split()

    def databases(self):
        return self.sql("select datname from pg_database where not datistemplate order by 1")


@contextmanager
def postgres():
    # Debian keeps the server's programs off PATH.
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(debian[-1] if debian else need("initdb")).resolve().parent
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        # It refuses to run as root.
        user = "nobody" if os.getuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()

        def run(program, *words):
            words = [programs / program, "-D", "data", *words]
            subprocess.run(words, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=shop", "--auth=trust", "--no-sync", "--no-locale")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off"
        run("pg_ctl", "start", "--log=log", "-o", options)
        try:
            yield Postgres(port)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
