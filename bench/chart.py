"""Draws memory over time as SVG."""

from __future__ import annotations

import math
from html import escape

WIDTH, HEIGHT = 720, 320
LEFT, RIGHT, TOP, BOTTOM = 60, 700, 40, 270
COLOURS = ["#0072b2", "#d55e00"]
MOST_POINTS = 300

Samples = list[tuple[float, float]]


def ticks(most: float) -> list[float]:
    """Round numbers from 0 to just past `most`."""
    power = 10.0 ** math.floor(math.log10(most / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 6 >= most)
    return [step * k for k in range(math.floor(most / step) + 2)]


def text(x: float, y: float, words: str, anchor: str = "middle", fill: str = "#333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}">{escape(words)}</text>'


def thinned(samples: Samples) -> Samples:
    """Keeps the highest sample of each stretch, so that no peak is hidden."""
    stride = math.ceil(len(samples) / MOST_POINTS)
    return [max(samples[k : k + stride], key=lambda s: s[1]) for k in range(0, len(samples), stride)]


def memory_chart(title: str, series: dict[str, Samples]) -> str:
    times = ticks(max(samples[-1][0] for samples in series.values()))
    sizes = ticks(1.05 * max(mib for samples in series.values() for _, mib in samples))

    def x(seconds: float) -> float:
        return LEFT + (RIGHT - LEFT) * seconds / times[-1]

    def y(mib: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * mib / sizes[-1]

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        'font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, TOP - 18, f"Resident memory in MiB: {title}", "start"),
        text((LEFT + RIGHT) / 2, BOTTOM + 40, "seconds"),
        *(text(x(seconds), BOTTOM + 20, f"{seconds:g}") for seconds in times),
    ]
    for mib in sizes:
        parts.append(f'<path d="M{LEFT} {y(mib):.0f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, y(mib) + 4, f"{mib:g}", "end"))
    for (label, samples), colour in zip(series.items(), COLOURS, strict=True):
        end, peak = samples[-1][0], max(mib for _, mib in samples)
        line = " ".join(f"{x(t):.1f},{y(mib):.1f}" for t, mib in [(0, 0), *thinned(samples), (end, 0)])
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        caption = f"{label}: {end:.1f} s, {peak:.0f} MiB"
        if end < times[-1] / 2:
            parts.append(text(x(end) + 8, y(peak) - 4, caption, "start", colour))
        else:
            parts.append(text(x(end), y(peak) - 8, caption, "end", colour))
    return "\n".join([*parts, "</svg>\n"])
