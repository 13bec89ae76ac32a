"""The report on a scored table, as a browser shows it."""

import json

import pytest

MARKUP = '</script><svg id=x onload=alert(1)>"{{7*7}}'


@pytest.fixture
def page(build_scored, run_report, open_page, tmp_path):
    scored = build_scored(
        (30, "negative", {MARKUP: MARKUP, "date": "2025-01-05", "text": f"Rude {MARKUP}"}),
        (30, "positive", {MARKUP: "W" * 200, "date": "2025-02-05"}),
        *((6, "neutral", {MARKUP: f"ward {n}", "date": "2025-02-05"}) for n in range(14)),
    )
    evidence = json.dumps([{"text": word, "weight": 1} for word in ("Rude", "<svg")])
    scored = scored.assign(evidence=evidence, model=MARKUP).replace({"annoyed": MARKUP})
    run_report(scored, text_column="text", group_by=MARKUP, time_column="date", title=MARKUP)
    return open_page(tmp_path / "page.html")


def test_user_text_stays_text_and_filters_work(page):
    assert page.title() == page.inner_text("h1") == MARKUP
    assert (page.locator("#x").count(), page.locator("script").count()) == (0, 1)
    assert page.locator("mark").first.inner_text() == "Rude"

    visible = page.locator("#answer-list blockquote:visible")
    assert visible.count() == 10
    page.click("#show-more")
    assert visible.count() == 60
    page.select_option("[data-key=group1]:is(select)", MARKUP)
    assert page.inner_text("#match-count") == "Showing 10 of 30."
    page.fill("input", "r29 RUDE")
    assert visible.locator(".text").all_inner_texts() == [f"Rude {MARKUP}"]
    page.select_option("select[data-key=tone]", "positive")
    assert page.inner_text("#match-count") == "Nothing matches."


def test_page_fits_phone_and_prints_every_group(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.reload()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 670, "height": 900})  # A4 within its margins
    assert page.evaluate("document.documentElement.scrollWidth") == 670
    assert page.locator("details table").first.locator("tr:visible").count() == 17
