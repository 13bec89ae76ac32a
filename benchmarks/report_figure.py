"""Redraw docs/figures/report.png, the top of the report that `make demo` writes.

Usage: python benchmarks/report_figure.py [PAGE]. It needs chromium on the PATH.
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
WIDTH = 960


def main():
    source = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "runs/demo/report.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(
            viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5, offline=True
        )
        page.goto(source.resolve().as_uri())
        box = page.locator("#findings").bounding_box()
        clip = {"x": 0, "y": 16, "width": WIDTH, "height": box["y"] + box["height"] + 8}
        page.screenshot(path=ROOT / "docs/figures/report.png", clip=clip, full_page=True)


if __name__ == "__main__":
    main()
