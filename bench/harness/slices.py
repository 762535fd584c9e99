"""A finer comparison than whole runs give: loads take turns faster than the machine drifts."""

import itertools
import signal
import statistics
import time
from collections.abc import Sequence
from contextlib import ExitStack

from .machine import Machine, show
from .shop import HOT, SPREAD, Shop, result

# Two loads each get half of every second, wherever that second starts.
SLICE_SECONDS = 0.25


def rates_in_slices(seconds: int, first: Sequence[str], second: Sequence[str]) -> list[float]:
    """Each load has its own services and PostgreSQL, and is paused while the other runs."""
    with ExitStack() as stack:
        machines = [stack.enter_context(Machine(2 * seconds)) for _ in (first, second)]
        shops = [stack.enter_context(Shop(machine)) for machine in machines]
        generators = []
        for shop, flags in zip(shops, (first, second), strict=True):
            generators.append(shop.start_load(*flags))
            stack.callback(generators[-1].kill)
            generators[-1].send_signal(signal.SIGSTOP)
        # One that has ended keeps its slices, so that the other's share stays the same.
        for generator in itertools.cycle(generators):
            if all(each.poll() is not None for each in generators):
                break
            generator.send_signal(signal.SIGCONT)
            time.sleep(SLICE_SECONDS)
            generator.send_signal(signal.SIGSTOP)
        # A report's own rate would count the pause in which its time ran out.
        return [sum(result(each)["each_second"][: 2 * seconds]) / seconds for each in generators]


def lifecycle(machine: Machine) -> None:
    for name, shape in (("hot", HOT), ("spread", SPREAD)):
        ratios = []
        for _ in range(machine.rounds):
            placed, shipped = rates_in_slices(
                machine.seconds, shape, (*shape, "--load=create-pay-ship")
            )
            ratios.append(shipped / placed)
            show(f"{name}: placed, and also paid and shipped", f"{placed:,.0f} and {shipped:,.0f}")
        show(name, f"{statistics.median(ratios):.3f}x ({min(ratios):.3f} to {max(ratios):.3f})")
