"""Closed loops, each from empty databases."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from . import chart
from .machine import ROOT, Machine, output, show
from .shop import HOT, SPREAD, Report, Shop, result, summary


def measure(name: str, machine: Machine, *flags: str, **setup: Any) -> Report:
    with Shop(machine, **setup) as shop:
        report = shop.load(*flags)
    show(name, summary(report))
    return report


def headline(machine: Machine) -> None:
    curves: dict[str, dict[str, dict[int, Report]]] = {}
    for load, skus, lines in (("hot", 1, 1), ("spread", 100_000, 3)):
        sql: dict[int, Report] = {}
        tandem: dict[int, Report] = {}
        for callers in (1, 4, 16, 64, 256):
            sql[callers] = machine.baseline(callers, skus, lines)
            show(f"{load}, {callers} callers, plain SQL", summary(sql[callers]))
        for callers in (1, 4, 16, 64, 256, 1024):
            flags = (f"--skus={skus}", f"--lines={lines}", f"--callers={callers}")
            tandem[callers] = measure(f"{load}, {callers} callers, Tandem", machine, *flags)
        best = max(report["orders_per_s"] for report in sql.values())
        show(
            f"{load}: Tandem at 256 / plain SQL at its best",
            f"{tandem[256]['orders_per_s'] / best:.1f}x",
        )
        curves[load] = {"Tandem": tandem, "plain SQL": sql}
    (ROOT / "docs/performance.svg").write_text(chart.draw(curves))


def shapes(machine: Machine) -> None:
    measure("hot", machine, *HOT)
    measure("hot, two replicas of each", machine, *HOT, replicas=2)
    measure("hot, SQLite", machine, *HOT, sqlite=True)
    measure("spread, SQLite", machine, *SPREAD, sqlite=True)
    measure("spread, skewed popularity", machine, *SPREAD, "--skew=1")
    measure("spread, 128-byte ids", machine, *SPREAD, "--id-bytes=128")
    measure("1,000 lines, 16 callers", machine, "--skus=100000", "--lines=1000", "--callers=16")
    measure("hot: create, pay and ship", machine, *HOT, "--load=create-pay-ship")
    with Shop(machine) as shop:
        show("sold out", f"{shop.load(*HOT, '--stock=1')['refusals_per_s']:,.0f} refusals a second")
    for neighbour, flags in (("in stock", ()), ("sold out", ("--stock=1",))):
        with Shop(machine) as shop:
            crowd = shop.start_load(*HOT, "--callers=128", *flags)
            show(
                f"128 callers, beside 128 for an item {neighbour}",
                summary(shop.load(*HOT, "--callers=128")),
            )
            result(crowd)
    with Shop(machine) as shop:
        report = shop.load(*HOT, "--load=expire", "--orders=100000", "--seconds=8")
        show("100,000 expire at once", f"released in {report['expiry']['released_after_s']} s")
        show("new orders meanwhile", summary(report))


def reads(machine: Machine) -> None:
    for sqlite, database in ((False, "PostgreSQL"), (True, "SQLite")):
        for load in (("--load=get-stock", "--skus=10000"), ("--load=get-order", "--orders=10000")):
            timed = (*load, f"--seconds={machine.seconds}")
            measure(f"{load[0]}, {database}", machine, *timed, sqlite=sqlite)
            measure(
                f"{load[0]}, {database}, cached",
                machine,
                *timed,
                "--max-staleness=10s",
                sqlite=sqlite,
            )


class Collector(BaseHTTPRequestHandler):
    """Takes spans over OTLP and drops them."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def options(machine: Machine) -> None:
    measure("hot", machine, *HOT)
    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        for ratio in (0.01, 1):
            tracing = {
                "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
                "OTEL_TRACES_SAMPLER": "parentbased_traceidratio",
                "OTEL_TRACES_SAMPLER_ARG": str(ratio),
            }
            measure(
                f"hot, metrics and {ratio:.0%} of traces",
                machine,
                *HOT,
                metrics=True,
                service_settings=tracing,
            )
        collector.shutdown()
    measure("hot, TLS and tokens", machine, *HOT, scheme="https", **protection(machine))


def protection(machine: Machine) -> dict[str, dict[str, str]]:
    cert, key, tokens, token = (
        str(machine.folder / name) for name in ("cert", "key", "tokens", "token")
    )
    output("openssl", "ecparam", "-genkey", "-noout", "-name", "prime256v1", "-out", key)
    output(
        *("openssl", "req", "-x509", "-key", key, "-out", cert, "-subj", "/CN=bench"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"),
    )
    made = json.loads(
        output(machine.release / "tandem", "token", "new", "bench", "--role=admin", "--json")
    )
    (machine.folder / "tokens").write_text(made["entry"])
    (machine.folder / "token").write_text(made["secret"])
    return {
        "service_settings": {
            "TANDEM_TLS_CERT": cert,
            "TANDEM_TLS_KEY": key,
            "TANDEM_TOKENS_FILE": tokens,
            "TANDEM_INVENTORY_TLS_CA": cert,
            "TANDEM_INVENTORY_TOKEN_FILE": token,
        },
        "client_settings": {"TANDEM_TLS_CA": cert, "TANDEM_TOKEN_FILE": token},
    }
