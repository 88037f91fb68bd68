"""hosts.py serve SSHD... | login FILE | wait HOSTFILE PORT PROGRAM...: joins MPI's hosts.

A rank starts through ssh, which would give it none of its pod's variables. `serve` saves them
and starts sshd so that every login goes through `login`, which puts them back.
"""

from __future__ import annotations

import json
import os
import shlex
import signal
import socket
import sys
import tempfile
import time


def serve(sshd: list[str]) -> list[str]:
    descriptor, path = tempfile.mkstemp(prefix="specc-env-")
    with os.fdopen(descriptor, "w") as file:
        json.dump({"env": dict(os.environ), "folder": os.getcwd()}, file)
    command = shlex.join([sys.executable, "-I", os.path.abspath(__file__), "login", path])
    return [*sshd, "-o", f"ForceCommand={command}"]


def login(path: str) -> list[str]:
    with open(path) as file:
        saved = json.load(file)
    os.environ.update(saved["env"])
    os.chdir(saved["folder"])
    # This is mpirun's own text, which sshd would have given to a shell too.
    shell = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
    return [shell, "--norc" if shell == "/bin/bash" else "+e", "-c", os.environ.pop("SSH_ORIGINAL_COMMAND", shell)]


def wait(hostfile: str, port: str, *program: str) -> list[str]:
    """Under a gang scheduler the launcher starts together with the hosts, not after them."""
    with open(hostfile) as file:
        hosts = [line.split()[0] for line in file if line.strip() and "-launcher-0-0." not in line]
    deadline = time.monotonic() + 3600
    while hosts:
        try:
            socket.create_connection((hosts[-1], int(port)), timeout=5).close()
            hosts.pop()
        except OSError:
            if time.monotonic() > deadline:
                sys.exit(f"specc: {hosts[-1]} did not answer within an hour")
            time.sleep(1)
    return list(program)


def main() -> None:
    action, arguments = sys.argv[1], sys.argv[2:]
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    program = serve(arguments) if action == "serve" else login(*arguments) if action == "login" else wait(*arguments)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(program[0], program)


if __name__ == "__main__":
    main()
