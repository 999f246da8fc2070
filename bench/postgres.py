"""A PostgreSQL server with PostGIS and the default settings, which listens only in a folder of its own."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def postgis_server() -> Iterator[list[str]]:
    """Gives the psql command that reaches it."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
    user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:

        def run(program: str, *words: str) -> None:
            command = [str(programs / program), "-D", f"{folder}/data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run("initdb", "-U", "bench", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync")
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-k {folder} -p 5432 -c listen_addresses=''")
        try:
            psql = [str(programs / "psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-h", folder, "-p", "5432"]
            psql += ["-U", "bench", "-d", "postgres"]
            subprocess.run([*psql, "-c", "CREATE EXTENSION postgis"], check=True)
            yield psql
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
