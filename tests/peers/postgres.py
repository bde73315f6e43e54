"""A real PostgreSQL server that lasts for a test session."""

import asyncio
import itertools
import os
import socket
import subprocess

import psycopg

from tests.peers.programs import install_from_conda_forge


class Postgres:
    """Listens on 127.0.0.1 only, and keeps its port and data across `stop` and `start`."""

    def __init__(self, programs, folder):
        self._programs = programs
        self._folder = folder
        self._numbers = itertools.count(1)
        self._account = {}
        self.running = False
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            self._leave_root()
        self._run(
            "initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"
        )
        with (folder / "data" / "postgresql.conf").open("a", encoding="utf-8") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\n")
            settings.write("unix_socket_directories = ''\nmax_connections = 200\n")

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def start(self):
        if not self.running:
            self._run("pg_ctl", "start", "--wait", "--log=server.log")
            self.running = True

    def stop(self, mode="fast"):
        """Stop the server; the mode "immediate" is a crash."""
        if self.running:
            self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")
            self.running = False

    def restart(self):
        self.stop()
        self.start()

    def _url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def _leave_root(self):
        """PostgreSQL refuses to run as root."""
        import pwd

        nobody = pwd.getpwnam("nobody")
        self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
        if not all(folder.stat().st_mode & 0o001 for folder in self._programs.parents):
            # The programs are somewhere that only root can enter, such as a checkout in root's home.
            # A copy would not do, since their own path is written into them.
            asyncio.run(install_from_conda_forge("initdb", self._folder / "programs"))
            self._programs = self._folder / "programs" / "bin"

    def _run(self, program, *arguments):
        # Output goes to a file: on Windows the server would inherit a pipe and hold it open.
        command = [self._programs / program, *arguments, "--pgdata=data"]
        with (self._folder / f"{program}.log").open("ab") as log:
            failed = subprocess.call(command, cwd=self._folder, stdout=log, stderr=log, **self._account)
        if failed:
            logs = [each.read_text(encoding="utf-8", errors="replace") for each in self._folder.glob("*.log")]
            raise RuntimeError(f"{program} failed:\n" + "\n".join(logs))
