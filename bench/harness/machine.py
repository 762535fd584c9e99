"""A throwaway PostgreSQL with its default durability, and the plain-SQL baseline on it."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parents[2]


def output(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def show(name: str, figure: object) -> None:
    print(f"{name:<52} {figure}", flush=True)


# Below the ports that the kernel hands out, so that no connection takes one before its service does.
PORTS = iter(range(20_000 + os.getpid() % 5000, 30_000))


def free_port() -> int:
    for port in PORTS:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise RuntimeError("no port is free")


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def megabytes(pid: int, field: str = "VmHWM") -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) // 1024


class Machine:
    def __init__(self, seconds: int, rounds: int = 1) -> None:
        self.seconds = seconds
        self.rounds = rounds
        self.folder = Path(tempfile.mkdtemp(prefix="tandem-bench."))
        self.port = free_port()
        self.programs = Path(output(ROOT / "tests/postgres", "bindir").strip())
        self.release = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"

    def __enter__(self) -> Self:
        output(ROOT / "tests/postgres", "start", self.folder, self.port, "max_connections=300")
        return self

    def __exit__(self, *_: object) -> None:
        output(ROOT / "tests/postgres", "crash", self.folder)
        shutil.rmtree(self.folder)

    def url(self, database: str = "bench") -> str:
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def sql(self, *statements: str, database: str = "bench") -> str:
        commands = [f"--command={statement}" for statement in statements]
        return output(self.programs / "psql", "-qAtX", *commands, self.url(database)).strip()

    def empty_database(self, commit_delay_ms: int = 0) -> None:
        """With a delay, every flush of the log takes that much longer, as on a slow disk."""
        self.sql(
            "SET client_min_messages = warning",
            "DROP DATABASE IF EXISTS bench WITH (FORCE)",
            "CREATE DATABASE bench",
            f"ALTER DATABASE bench SET commit_delay = {commit_delay_ms * 1000}",
            f"ALTER DATABASE bench SET commit_siblings = {0 if commit_delay_ms else 5}",
            "CHECKPOINT",
            database="postgres",
        )

    def baseline(
        self, callers: int, skus: int, lines: int, commit_delay_ms: int = 0
    ) -> dict[str, float]:
        self.empty_database(commit_delay_ms)
        self.sql((ROOT / "bench/baseline/schema.sql").read_text())
        log = self.folder / "pgbench"
        output(
            self.programs / "pgbench",
            *("--no-vacuum", "--protocol=prepared", f"--time={self.seconds}"),
            *(f"--client={callers}", f"--jobs={min(callers, 2)}"),
            *(f"--define=skus={skus}", f"--define=lines={lines}"),
            *("--log", f"--log-prefix={log}", f"--file={ROOT / 'bench/baseline/order.pgbench'}"),
            self.url(),
        )
        times: list[float] = []
        for file in self.folder.glob("pgbench.*"):
            times += (int(line.split()[2]) / 1000 for line in file.read_text().splitlines())
            file.unlink()
        times.sort()
        return {
            "orders_per_s": len(times) / self.seconds,
            "p50_ms": times[len(times) // 2],
            "p99_ms": times[len(times) * 99 // 100],
        }
