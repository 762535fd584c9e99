"""Closed loops, each from empty databases."""

import json
import statistics
import threading
from collections.abc import Callable, Mapping
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from . import chart
from .machine import ROOT, Machine, output, show
from .shop import HOT, SPREAD, Report, Shop, rate, result, summary

Run = Callable[[], Report]


def tandem(machine: Machine, *flags: str, **setup: Any) -> Run:
    def run() -> Report:
        with Shop(machine, **setup) as shop:
            return shop.load(*flags)

    return run


def compare(machine: Machine, runs: Mapping[str, Run]) -> None:
    """Shows each run's median, and its ratio to the first run. They take turns, and a ratio is
    taken within each round, because a shared machine's speed drifts."""
    rounds = [{name: run() for name, run in runs.items()} for _ in range(machine.rounds)]
    first = next(iter(runs))
    for name in runs:
        middle = sorted((reports[name] for reports in rounds), key=rate)[len(rounds) // 2]
        ratios = sorted(rate(reports[name]) / rate(reports[first]) for reports in rounds)
        ratio = f"; {statistics.median(ratios):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        show(name, summary(middle) + ("" if name == first else ratio))


def headline(machine: Machine) -> None:
    curves: dict[str, chart.Curves] = {}
    for load, skus, lines in (("hot", 1, 1), ("spread", 100_000, 3)):
        shape = (f"--skus={skus}", f"--lines={lines}")
        curves[load] = {"Tandem": {}, "plain SQL": {}}
        ours, sql = curves[load].values()
        for callers in (1, 4, 16, 64, 256, 1024):
            if callers <= 256:
                sql[callers] = machine.baseline(callers, skus, lines)
                show(f"{load}, {callers} callers, plain SQL", summary(sql[callers]))
            ours[callers] = tandem(machine, *shape, f"--callers={callers}")()
            show(f"{load}, {callers} callers, Tandem", summary(ours[callers]))
        _, best = max((rate(report), callers) for callers, report in sql.items())
        runs: dict[str, Run] = {
            f"{load}: plain SQL at its best, {best}": partial(machine.baseline, best, skus, lines),
            f"{load}: Tandem at 256": tandem(machine, *shape),
        }
        compare(machine, runs)
    (ROOT / "docs/performance.svg").write_text(chart.draw(curves))


def shapes(machine: Machine) -> None:
    hot, spread = partial(tandem, machine, *HOT), partial(tandem, machine, *SPREAD)
    runs = {
        "hot": hot(),
        "  also paid and shipped": hot("--load=create-pay-ship"),
        "  two replicas of each service": hot(replicas=2),
        "  on SQLite": hot(sqlite=True),
        "  sold out (refusals)": hot("--stock=1"),
    }
    compare(machine, runs)
    runs = {
        "spread": spread(),
        "  also paid and shipped": spread("--load=create-pay-ship"),
        "  on SQLite": spread(sqlite=True),
        "  skewed popularity": spread("--skew=1"),
        "  128-byte ids": spread("--id-bytes=128"),
        "  1,000 lines, 16 callers": tandem(
            machine, "--skus=100000", "--lines=1000", "--callers=16"
        ),
    }
    compare(machine, runs)


def neighbours(machine: Machine) -> None:
    def beside(*flags: str) -> Report:
        with Shop(machine) as shop:
            crowd = shop.start_load(*HOT, "--callers=128", *flags)
            report = shop.load(*HOT, "--callers=128")
            result(crowd)
        return report

    runs: dict[str, Run] = {
        "128 callers, beside 128 who buy another item": beside,
        "128 callers, beside 128 whose item is sold out": partial(beside, "--stock=1"),
    }
    compare(machine, runs)


def expiry(machine: Machine) -> None:
    with Shop(machine) as shop:
        report = shop.load(*HOT, "--load=expire", "--orders=100000", "--seconds=25")
        show("100,000 expire at once", f"released in {report['expiry']['released_after_s']} s")
        show("new orders meanwhile", summary(report))


def reads(machine: Machine) -> None:
    runs = {"hot orders": tandem(machine, *HOT)}
    for load, keys in (("get-stock", "--skus=10000"), ("get-order", "--orders=10000")):
        read = partial(tandem, machine, f"--load={load}", keys, f"--seconds={machine.seconds}")
        runs[f"{load}, PostgreSQL"] = read()
        runs[f"{load}, SQLite"] = read(sqlite=True)
        runs[f"{load}, cached"] = read("--max-staleness=10s")
    compare(machine, runs)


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
    hot = partial(tandem, machine, *HOT)
    runs = {"hot": hot()}
    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        for ratio in (0.01, 1):
            tracing = {
                "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
                "OTEL_TRACES_SAMPLER": "parentbased_traceidratio",
                "OTEL_TRACES_SAMPLER_ARG": str(ratio),
            }
            runs[f"  metrics, {ratio:.0%} of traces"] = hot(metrics=True, service_settings=tracing)
        runs["  TLS and tokens"] = hot(scheme="https", **protection(machine))
        compare(machine, runs)
        collector.shutdown()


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
