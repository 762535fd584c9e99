"""Both services as real processes on empty databases, and the commands that load them."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from .machine import Machine, free_port, megabytes

Report = dict[str, Any]

HOT = ("--skus=1", "--lines=1")
SPREAD = ("--skus=100000", "--lines=3")


def rate(report: Report) -> float:
    """Of whatever the load mostly did."""
    kinds = ("orders_per_s", "reads_per_s", "refusals_per_s")
    return max(float(report.get(kind, 0)) for kind in kinds)


def summary(report: Report) -> str:
    latency = f"p50 {report['p50_ms']:.2f} ms, p99 {report['p99_ms']:.2f} ms"
    text = f"{rate(report):>8,.0f} a second, {latency}"
    return f"{text}, errors {report['errors']}" if report.get("errors") else text


@dataclass
class Shop:
    machine: Machine
    sqlite: bool = False
    replicas: int = 1
    commit_delay_ms: int = 0
    metrics: bool = False
    scheme: str = "http"
    # The services and the commands read their settings from the environment.
    service_settings: Mapping[str, str] = field(default_factory=dict)
    client_settings: Mapping[str, str] = field(default_factory=dict)

    def __enter__(self) -> Self:
        self.files = self.machine.folder / "sqlite"
        shutil.rmtree(self.files, ignore_errors=True)
        self.files.mkdir()
        self.machine.empty_database(self.commit_delay_ms)
        self.inventory_ports = [free_port() for _ in range(self.replicas)]
        self.order_ports = [free_port() for _ in range(self.replicas)]
        self.orders: list[subprocess.Popen[bytes]] = []
        self.inventories: list[subprocess.Popen[bytes]] = []
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self.inventories = [self.start_inventory(port) for port in self.inventory_ports]
        self.await_answer("stock", "list", "--limit=1")
        self.orders = [
            self._start("order-svc", port, f"--inventory-url={self.url(inventory)}")
            for port, inventory in zip(self.order_ports, self.inventory_ports, strict=True)
        ]
        self.await_answer("order", "list", "--limit=1")

    def stop(self) -> None:
        for service in self.orders + self.inventories:
            service.terminate()
            service.wait()

    def url(self, port: int) -> str:
        return f"{self.scheme}://127.0.0.1:{port}"

    def start_inventory(self, port: int) -> subprocess.Popen[bytes]:
        return self._start("inventory-svc", port)

    def _start(self, service: str, port: int, *flags: str) -> subprocess.Popen[bytes]:
        database = f"sqlite://{self.files / service}.db" if self.sqlite else self.machine.url()
        command = [f"{self.machine.release / service}", f"--listen=127.0.0.1:{port}", *flags]
        command += [f"--database-url={database}"]
        command += ["--admin-listen=127.0.0.1:0"] if self.metrics else []
        settings = {**os.environ, "RUST_LOG": "error", **self.service_settings}
        return subprocess.Popen(command, env=settings)

    def await_answer(self, *arguments: str) -> None:
        deadline = time.monotonic() + 30
        while self.spawn("tandem", *arguments, "--retry-for=0s", quiet=True).wait() != 0:
            if time.monotonic() > deadline:
                raise TimeoutError("a service did not start")

    def spawn(self, program: str, *arguments: object, quiet: bool = False) -> subprocess.Popen[str]:
        settings = {
            **os.environ,
            "TANDEM_ORDERS_URL": self.url(self.order_ports[0]),
            "TANDEM_INVENTORY_URL": self.url(self.inventory_ports[0]),
            **self.client_settings,
        }
        return subprocess.Popen(
            [f"{self.machine.release / program}", *map(str, arguments)],
            env=settings,
            stdout=subprocess.DEVNULL if quiet else subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            text=True,
        )

    def start_load(self, *flags: str) -> subprocess.Popen[str]:
        timed = any(flag.startswith(("--seconds", "--orders")) for flag in flags)
        length: Sequence[str] = [] if timed else [f"--seconds={self.machine.seconds}"]
        others = [f"--replica={self.url(port)}" for port in self.order_ports[1:]]
        return self.spawn("tandem", "bench", "--json", *length, *others, *flags)

    def load(self, *flags: str) -> Report:
        return result(self.start_load(*flags))

    def peak_memory(self) -> str:
        orders, inventory = (megabytes(each[0].pid) for each in (self.orders, self.inventories))
        return f"order-svc {orders} MB, inventory-svc {inventory} MB"


def result(process: subprocess.Popen[str]) -> Report:
    """`tandem bench` fails if the stock does not match what it was told, and then so does this."""
    printed, _ = process.communicate()
    if process.returncode != 0:
        raise RuntimeError(f"{process.args!r} failed: {printed[-2000:]}")
    report: Report = json.loads(printed)
    return report
