import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from emoprobe import build_report

TEXTS = {
    "negative": "The parking was dreadful",
    "positive": "The nurses were lovely",
    "neutral": "I came for a scan",
}
LABELS = {"negative": "annoyed", "positive": "grateful", "neutral": "neutral"}


@pytest.fixture
def build_scored():
    """Builds a scored table from (count, tone, input columns) blocks of rows."""

    def build(*blocks):
        frames = [
            pd.DataFrame({"text": TEXTS[tone], "tone": [tone] * count} | columns)
            for count, tone, columns in blocks
        ]
        frame = pd.concat(frames, ignore_index=True)
        tones = frame.pop("tone")
        frame.insert(0, "id", [f"r{index}" for index in frame.index])
        return frame.assign(
            status="ok",
            label=tones.map(LABELS),
            score=0.8,
            sentiment=tones,
            pleasure=np.where(tones == "negative", -0.3, 0.3),
            model="my-model",
        )

    return build


@pytest.fixture
def run_report(tmp_path):
    """Builds a report. Returns its HTML, and its CSV tables by name."""

    def run(scored, **options):
        build_report(scored, tmp_path / "page.html", tables=tmp_path / "tables", **options)
        tables = {path.stem: pd.read_csv(path) for path in (tmp_path / "tables").iterdir()}
        return (tmp_path / "page.html").read_text(encoding="utf-8"), tables

    return run


@pytest.fixture(scope="module")
def open_page():
    """Opens a file offline, and asserts that loading it causes no request, dialog or error."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])

        def open_path(path):
            page, events = browser.new_page(offline=True), []
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda detail: events.append(str(detail)))
            page.on("request", lambda request: events.append(request.url))
            page.goto(path.as_uri())
            assert events == [path.as_uri()]
            return page

        yield open_path
