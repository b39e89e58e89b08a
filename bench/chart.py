"""Draws the first table of a `make bench` report as an SVG: chart.py < report.txt > chart.svg."""

import re
import sys

LEFT, TOP, HEIGHT, STEP, BAR = 56, 40, 200, 32, 12
COLORS = {"lakesql": "#1f6feb", "the faster DuckDB": "#a0a7b0"}


def read_times(report: str) -> list[tuple[str, float, float]]:
    """Returns each query with lakesql's time and the best of the others."""
    rows = []
    for line in report.split("\ntotal")[0].splitlines():
        if re.match(r"Q\d+ ", line):
            name, *cells = line.split()
            ours, *others = (float(cell) for cell in cells if not cell.endswith("x"))
            rows.append((name, ours, min(others)))
    return rows


def text(x: float, y: float, content: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{content}</text>'


def draw(rows: list[tuple[str, float, float]]) -> str:
    tick = 50 * (int(max(max(times) for _, *times in rows)) // 200 + 1)
    scale, width, bottom = HEIGHT / (4 * tick), LEFT + STEP * len(rows) + 10, TOP + HEIGHT
    parts = [f'<rect width="{width}" height="{bottom + 30}" fill="white"/>']
    for ms in range(0, 5 * tick, tick):
        y = bottom - ms * scale
        parts += [
            f'<path d="M{LEFT} {y:.0f}H{width - 10}" stroke="#e1e4e8"/>',
            text(LEFT - 6, y + 4, f"{ms} ms", "end"),
        ]
    for i, (name, color) in enumerate(COLORS.items()):
        x = LEFT + 80 * i
        parts += [f'<rect x="{x}" y="12" width="10" height="10" fill="{color}"/>', text(x + 14, 21, name, "start")]
    for i, (name, *times) in enumerate(rows):
        x = LEFT + STEP * i + 4
        parts.append(text(x + BAR, bottom + 16, name, "middle"))
        for side, (time, color) in enumerate(zip(times, COLORS.values(), strict=True)):
            size = f'width="{BAR}" height="{time * scale:.1f}"'
            parts.append(f'<rect x="{x + BAR * side}" y="{bottom - time * scale:.1f}" {size} fill="{color}"/>')
    header = f'xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 30}"'
    return f'<svg {header} font-family="sans-serif" font-size="11">\n' + "\n".join(parts) + "\n</svg>"


if __name__ == "__main__":
    print(draw(read_times(sys.stdin.read())))
