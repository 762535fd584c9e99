"""Slow disks, too much load, an outage, a long run, and no load at all."""

import time

from .machine import Machine, cpu_seconds, megabytes, show
from .shop import HOT, Report, Shop, result, summary


def slow_commit(machine: Machine) -> None:
    for delay in (2, 10):
        show(f"+{delay} ms a commit, hot, plain SQL", summary(machine.baseline(16, 1, 1, delay)))
        for callers in (256, 2048):
            with Shop(machine, commit_delay_ms=delay) as shop:
                report = shop.load(*HOT, f"--callers={callers}")
            show(f"+{delay} ms a commit, hot, {callers} callers", summary(report))


def overload(machine: Machine) -> None:
    # A generator that shares the cores can offer five times the capacity only of a slow disk.
    for delay in (100, 0):
        with Shop(machine, commit_delay_ms=delay) as shop:
            peak = shop.load(*HOT, "--callers=2900")
            show(f"+{delay} ms a commit, peak", summary(peak))
            flood = shop.load(*HOT, f"--rate={round(5 * peak['orders_per_s'])}")
            show(f"offered {flood['offered_per_s']:,.0f} a second", summary(flood))
            for call, answers in flood["calls"].items():
                for reason, figures in answers.items():
                    show(f"  {call} {reason}", f"{figures['count']:,}, p99 {figures['p99_ms']} ms")
            show("  peak memory", shop.peak_memory())
            show("just after", summary(shop.load(*HOT, "--callers=2900", "--seconds=3")))


def outage(machine: Machine) -> None:
    with Shop(machine) as shop:
        load = shop.start_load(*HOT, "--rate=2000", "--seconds=70")
        time.sleep(3)
        shop.inventories[0].kill()
        time.sleep(60)
        started = time.monotonic()
        shop.inventories[0] = shop.start_inventory(shop.inventory_ports[0])
        shop.await_answer("bench", "--callers=1", "--orders=1")
        show("first order after a minute without inventory", f"{time.monotonic() - started:.2f} s")
        show("orders in each of the last ten seconds", result(load)["each_second"][-10:])


def soak(machine: Machine) -> None:
    """Ten minutes at the default length."""
    stretch = 6 * machine.seconds
    with Shop(machine) as shop:
        load = shop.start_load(*HOT, f"--seconds={10 * stretch}")
        memory = []
        for _ in range(10):
            time.sleep(stretch)
            memory.append(
                [megabytes(each[0].pid, "VmRSS") for each in (shop.orders, shop.inventories)]
            )
        report = result(load)
    each = report["each_second"]
    show("whole run", summary(report))
    show(
        "rate in each tenth",
        [sum(each[at : at + stretch]) // stretch for at in range(0, 10 * stretch, stretch)],
    )
    show("MB in each tenth, orders and inventory", memory)


def idle(machine: Machine) -> None:
    for sqlite, database in ((False, "PostgreSQL"), (True, "SQLite")):
        with Shop(machine, sqlite=sqlite, metrics=True) as shop:
            shop.stop()
            started = time.monotonic()
            shop.start()
            show(f"{database}: both services answer after", f"{time.monotonic() - started:.2f} s")
            time.sleep(1)
            pids = [shop.orders[0].pid, shop.inventories[0].pid]
            before = [cpu_seconds(pid) for pid in pids]
            time.sleep(machine.seconds)
            used = [(cpu_seconds(pid) - was) / machine.seconds for pid, was in zip(pids, before)]
            show(f"{database}: idle, orders and inventory", [f"{share:.2%}" for share in used])


def feeds(machine: Machine) -> None:
    def follow(shop: Shop, consumers: int, *flags: str) -> tuple[Report, Report]:
        followers = shop.spawn("time-calls", "follow", consumers, machine.seconds)
        return shop.load(*HOT, *flags), result(followers)

    with Shop(machine) as shop:
        report, lag = follow(shop, 1)
        show("hot, with one consumer", f"{summary(report)}; {lag}")
        show("replay", result(shop.spawn("time-calls", "replay")))
    for consumers in (1, 100):
        with Shop(machine) as shop:
            _, lag = follow(shop, consumers, "--rate=1000")
        scans = (
            "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 'events_by_position'"
        )
        rate = int(machine.sql("SELECT pg_sleep(0.5)", scans)) / machine.seconds
        show(
            f"1,000 orders a second, {consumers} consumers",
            f"{rate:.0f} feed queries a second; {lag}",
        )
    with Shop(machine, replicas=2) as shop:
        other = shop.url(shop.order_ports[1])
        followers = shop.spawn("time-calls", f"--orders-url={other}", "follow", 1, machine.seconds)
        result(
            shop.spawn("tandem", "bench", "--json", "--rate=1000", f"--seconds={machine.seconds}")
        )
        show("a consumer on another replica", result(followers))
