"""Every call and command, on a database and on one ten times its size."""

import sqlite3
import statistics
import time
from contextlib import closing, suppress

from .machine import Machine, megabytes, show
from .shop import HOT, Report, Shop, result


def timed(shop: Shop, *arguments: object) -> float:
    """The seconds that one run of `tandem` takes."""
    started = time.monotonic()
    if shop.spawn("tandem", *arguments, quiet=True).wait() != 0:
        raise RuntimeError(f"tandem {arguments} failed")
    return time.monotonic() - started


def audit(shop: Shop) -> str:
    started, peak = time.monotonic(), 0
    process = shop.spawn("tandem", "audit", quiet=True)
    # The peak that the kernel reports at exit would include this process's own.
    while process.poll() is None:
        with suppress(IndexError):
            peak = megabytes(process.pid)
        time.sleep(0.02)
    if process.returncode != 0:
        raise RuntimeError("the audit is not clean")
    return f"{time.monotonic() - started:.1f} s, {peak} MB"


def commands(shop: Shop) -> Report:
    order = result(shop.spawn("tandem", "order", "list", "--limit=1", "--json"))
    sku = order["lines"][0]["sku"]
    lines = {
        "tandem stock get": ("stock", "get", sku),
        "tandem stock list": ("stock", "list", "--limit=100"),
        "tandem stock history": ("stock", "history", sku, "--limit=100"),
        "tandem order create": (
            "order",
            "create",
            f"{sku}:1@1.00",
            "--currency=EUR",
            "--customer=c",
        ),
        "tandem order get": ("order", "get", order["order_id"]),
        "tandem order list": ("order", "list", "--limit=100"),
        "tandem reservation list": ("reservation", "list", "--limit=100"),
        "tandem explain": ("explain", order["order_id"]),
    }
    return {
        name: statistics.median(timed(shop, *line) * 1000 for _ in range(11))
        for name, line in lines.items()
    }


def growth(machine: Machine, sqlite: bool) -> None:
    with Shop(machine, sqlite=sqlite) as shop:
        columns = []
        for more, stored in ((100_000, "100,000"), (900_000, "1,000,000")):
            shop.load("--skus=1000", "--lines=1", f"--orders={more}")
            if not sqlite:
                # So that neither is timed in the shadow of its own filling.
                machine.sql("VACUUM ANALYZE", "CHECKPOINT")
            show(f"audit of {stored} orders", audit(shop))
            columns.append(commands(shop) | result(shop.spawn("time-calls", "calls", 1, 200)))
        show("bytes an order, in both services", stored_bytes(shop) // 1_000_000)
        columns.append(result(shop.spawn("time-calls", "calls", 1000, 5)))
    show("median ms", "100,000  1,000,000  1,000 lines")
    for name in columns[0]:
        show(name, "  ".join(f"{column[name]:7.2f}" for column in columns if name in column))
    prune(machine, sqlite)


def stored_bytes(shop: Shop) -> int:
    if shop.sqlite:
        return sum(file.stat().st_size for file in shop.files.glob("*.db"))
    return int(shop.machine.sql("SELECT pg_database_size('bench')"))


def prune(machine: Machine, sqlite: bool) -> None:
    with Shop(machine, sqlite=sqlite) as shop:

        def sql(statement: str) -> str:
            if not sqlite:
                return machine.sql("SET search_path = tandem_orders", statement)
            with closing(sqlite3.connect(shop.files / "order-svc.db")) as database, database:
                return "".join(str(row[0]) for row in database.execute(statement))

        shop.load(*HOT, "--stock=1", "--seconds=3")
        shop.stop()
        failed = int(sql("SELECT count(*) FROM orders WHERE stage = 'FAILED'"))
        sql("UPDATE orders SET create_time = " + ("0" if sqlite else "'epoch'"))
        started = time.monotonic()
        shop.start()
        while sql("SELECT order_id FROM orders WHERE stage = 'FAILED' LIMIT 1"):
            time.sleep(0.1)
        show("pruning", f"{failed / (time.monotonic() - started):,.0f} failed orders a second")


def files(machine: Machine) -> None:
    for sqlite, database in ((False, "PostgreSQL"), (True, "SQLite")):
        for rows in (100_000, 1_000_000):
            file = machine.folder / "stock.csv"
            # Scattered, as a file that nobody sorted.
            lines = (f"SKU-{row * 7919 % rows:07},{row % 500}\n" for row in range(rows))
            file.write_text("sku,on_hand\n" + "".join(lines))
            with Shop(machine, sqlite=sqlite) as shop:
                for verb in (("import", file), ("export",)):
                    seconds = timed(shop, "stock", *verb)
                    show(f"{database}: {verb[0]} of {rows:,} rows", f"{seconds:.2f} s")
