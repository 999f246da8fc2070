"""Runs the blocks of docs/recipes.md, and the loopback servers that they talk to."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness import HANG_SECONDS, ROOT

LOOPBACK = "127.0.0.1"


def block(heading: str, language: str = "sh") -> str:
    """The first code block in that language under a heading."""
    section = (ROOT / "docs/recipes.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)[0]


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)
        ]


def program(name: str) -> str:
    debian_postgres = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*debian_postgres, os.environ["PATH"], "/usr/sbin"]))
    if not found:
        raise FileNotFoundError(f"the recipe tests need {name}")
    return found


class Sandbox(ExitStack):
    """A scratch folder, and an environment with none of the user's settings, proxies or credentials."""

    def __init__(self) -> None:
        super().__init__()
        self.dir = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="shapemill-recipe-")))
        self.dir.chmod(0o755)
        (self.dir / "bin").mkdir()
        path = os.pathsep.join([str(self.dir / "bin"), os.environ["PATH"]])
        self.env = {"PATH": path, "HOME": str(self.dir), "LC_ALL": "C.UTF-8"}

    def command(self, name: str, *words: object, first: str = "") -> None:
        """Puts `name` on the PATH, as a script that runs `first` and then `words` with its own arguments."""
        script = self.dir / "bin" / name
        script.write_text(f'#!/bin/sh\n{first}\nexec {shlex.join(map(str, words))} "$@"\n')
        script.chmod(0o755)

    def shell(self, script: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        settings = {"cwd": self.dir, "env": self.env, "stdin": subprocess.DEVNULL, "timeout": HANG_SECONDS}
        result = subprocess.run(
            ["bash", "-c", script], capture_output=True, text=True, check=False, **settings
        )
        if check and result.returncode:
            raise AssertionError(f"{script}\nended with status {result.returncode}:\n{result.stderr}")
        return result

    def server_home(self, name: str, unprivileged: bool) -> dict[str, Any]:
        """Makes a server's folder, and returns the settings with which to run its programs there."""
        home = self.dir / name
        home.mkdir()
        settings: dict[str, Any] = {"cwd": home, "env": {**self.env, "HOME": str(home), "TMPDIR": str(home)}}
        if unprivileged and os.geteuid() == 0:
            shutil.chown(home, "nobody")
            settings.update(user="nobody", group="nogroup", extra_groups=[])
        return settings

    def serve(
        self,
        words: Sequence[object],
        home: dict[str, Any],
        ready: Callable[[], bool],
        stop: int = signal.SIGKILL,
    ) -> None:
        """Starts a server that lasts as long as the sandbox, and waits until it is ready."""
        log = home["cwd"].with_suffix(".log")
        with log.open("wb") as output:
            server = subprocess.Popen(
                list(map(str, words)), stdin=subprocess.DEVNULL, stdout=output, stderr=output, **home
            )
        self.callback(server.wait)
        self.callback(server.send_signal, stop)
        deadline = time.monotonic() + HANG_SECONDS
        while not ready():
            if server.poll() is not None or time.monotonic() > deadline:
                raise AssertionError(f"{words[0]} did not start:\n{log.read_text(errors='replace')[-3000:]}")
            time.sleep(0.1)

    def succeeds(self, script: str) -> Callable[[], bool]:
        return lambda: self.shell(script, check=False).returncode == 0
