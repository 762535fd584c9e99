"""Rate and p99 against callers, as an SVG."""

import math
from collections.abc import Callable

from .shop import Report

Curves = dict[str, dict[int, Report]]

WIDTH, HEIGHT, MARGIN = 400, 230, 55
COLOURS = ("#0b6bcb", "#c2570c")


def text(x: float, y: float, words: object, anchor: str = "middle", fill: str = "#333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}">{words}</text>'


def panel(
    title: str, curves: Curves, figure: str, ticks: list[float], scale: Callable[[float], float]
) -> str:
    def x(callers: int) -> float:
        return MARGIN + math.log2(callers) / 10 * (WIDTH - MARGIN - 25)

    def y(value: float) -> float:
        share = (scale(value) - scale(ticks[0])) / (scale(ticks[-1]) - scale(ticks[0]))
        return HEIGHT - 40 - share * (HEIGHT - 75)

    parts = [text(MARGIN, 20, title, "start"), text(x(32), HEIGHT - 6, "callers")]
    parts += [text(x(4**step), HEIGHT - 23, 4**step) for step in range(6)]
    for tick in ticks:
        parts.append(f'<path d="M{x(1):.0f} {y(tick):.0f}H{x(1024):.0f}" stroke="#ddd"/>')
        parts.append(text(MARGIN - 6, y(tick) + 4, f"{tick:,g}", "end"))
    for (name, curve), colour, right in zip(curves.items(), COLOURS, (90, 25), strict=True):
        points = " ".join(f"{x(n):.0f},{y(report[figure]):.0f}" for n, report in curve.items())
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        parts.append(text(WIDTH - right, 20, name, "end", colour))
    return "\n".join(parts)


def draw(loads: dict[str, Curves]) -> str:
    reports = [
        each for curves in loads.values() for curve in curves.values() for each in curve.values()
    ]
    step = math.ceil(max(report["orders_per_s"] for report in reports) / 5000) * 1000
    rates = [float(step * line) for line in range(6)]
    parts = []
    for column, (load, curves) in enumerate(loads.items()):
        panels = (
            panel(f"{load}: orders a second", curves, "orders_per_s", rates, float),
            panel(
                f"{load}: p99 in ms", curves, "p99_ms", [0.1, 1, 10, 100, 1000, 10_000], math.log10
            ),
        )
        for row, drawn in enumerate(panels):
            parts.append(
                f'<g transform="translate({column * WIDTH} {row * HEIGHT})">\n{drawn}\n</g>'
            )
    size = f'width="{len(loads) * WIDTH}" height="{2 * HEIGHT}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">\n'
        f'<rect {size} fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
