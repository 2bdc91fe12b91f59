#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Draws the README's table of gains: build-aux/draw-gains.py <README.md >docs/gains.svg"""

import html
import re
import sys

ROW = re.compile(r"^\| (.+?) \| ([\d,.]+) \| ([\d,.]+) \| ([\d.]+\u00d7) \|$", re.MULTILINE)
WIDTH, MARGIN, BAR_WIDTH, TOP, ROW_HEIGHT = 675, 16, 520, 56, 52

STYLE = """
:root{--paper:#fff;--ink:#1c2128;--plain:#b4bcc5;--tuned:#0969c3}
@media(prefers-color-scheme:dark){:root{--paper:#11161c;--ink:#e6ebf0;--plain:#59636e;--tuned:#5aaefc}}
text{font:12px system-ui,sans-serif;fill:var(--ink)}.title{font-size:14px;font-weight:600}
.paper{fill:var(--paper)}.plain{fill:var(--plain)}.tuned{fill:var(--tuned)}
"""


def bar(kind: str, x: float, y: int, width: float, label: str) -> str:
    return (
        f"<rect class='{kind}' x='{x}' y='{y}' width='{width:.1f}' height='12'/>"
        f"<text x='{x + width + 6:.1f}' y='{y + 10}'>{label}</text>"
    )


def main() -> None:
    rows = ROW.findall(sys.stdin.read())
    height = TOP + ROW_HEIGHT * len(rows) + MARGIN // 2
    print(f"<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}'>")
    print(f"<style>{STYLE}</style><rect class='paper' width='100%' height='100%' rx='6'/>")
    print(f"<text class='title' x='{MARGIN}' y='24'>Time, as a share of the plain job's</text>")
    print(bar("plain", MARGIN, 34, 12, "plain"), bar("tuned", 80, 34, 12, "copytune run"))
    for index, (job, plain, tuned, speed) in enumerate(rows):
        y = TOP + ROW_HEIGHT * index
        share = float(tuned.replace(",", "")) / float(plain.replace(",", ""))
        print(f"<text x='{MARGIN}' y='{y + 14}'>{html.escape(job.replace('`', ''))}</text>")
        print(bar("plain", MARGIN, y + 20, BAR_WIDTH, f"{plain} ms"))
        print(bar("tuned", MARGIN, y + 34, BAR_WIDTH * share, f"{tuned} ms, {speed}"))
    print("</svg>")


if __name__ == "__main__":
    main()
