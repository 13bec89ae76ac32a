"""The report on a model, as a browser shows it."""

import numpy as np
import pandas as pd
import pytest

from emoprobe.analysis.artifacts import AnalysisArtifacts
from emoprobe.analysis.norms import load_paper_norms
from emoprobe.analysis.suite import AnalysisSuite
from emoprobe.reporting.model_report import write_model_report

SCRIPT, DOLLARS = "<script>alert(1)</script>", "$x$"
SEVEN = ["joy", "sadness", "anger", "fear", "disgust", SCRIPT, DOLLARS]
THIRTY_TWO = [
    *load_paper_norms().index,
    *("trusting", "anticipating", "apprehensive", "sentimental"),
    *("nostalgic", "disappointed", "faithful", "prepared"),
    *(SCRIPT, DOLLARS),
]
# Rotated text is left out: its upright box is much larger than its letters.
OVERLAPPING_TEXT = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
    const texts = [...svg.querySelectorAll("text")].filter(t => {
        const m = t.getCTM();
        return Math.abs(m.a * m.b) < 1e-6;
    }).map(t => [t.textContent, t.getBoundingClientRect()]);
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    return texts.flatMap(([name, box], i) =>
        texts.slice(0, i).filter(([, other]) => overlap(box, other)).map(([o]) => [name, o]));
})"""


@pytest.fixture(scope="module", params=[SEVEN, THIRTY_TWO], ids=["7 labels", "32 labels"])
def suite(request):
    labels, random = request.param, np.random.default_rng(0)
    gold = np.repeat(labels, 60)

    def generate_predictions():
        nearby = np.roll(labels, random.integers(1, 3)).repeat(60)
        return np.where(random.random(len(gold)) < 0.7, gold, nearby)

    predictions = {
        "gold": gold,
        **{f"layer{i}": generate_predictions() for i in range(3)},
        "answer": generate_predictions(),
    }
    vectors = random.normal(size=(len(labels), 12)).repeat(4, axis=0)
    embeddings = pd.DataFrame(random.normal(vectors, 0.5), np.repeat(labels, 4))
    about = {
        "recipe": None,
        "encoder": None,
        "architecture": "bert",
        "data": SCRIPT,
        "versions": {},
    }
    about["unvalidated_labels"] = [DOLLARS]
    about |= {"texts": {"train": 9, "valid": 9}, "settings": {"num_heads": 2, "widths": [8, 4]}}
    runs = [AnalysisArtifacts(pd.DataFrame(predictions), embeddings, about)]
    return AnalysisSuite(runs, labels[:4]) if len(labels) == 7 else AnalysisSuite(runs)


def test_model_report_renders(suite, open_page, tmp_path):
    write_model_report(suite, tmp_path)
    page = open_page(tmp_path / "report.html")
    assert page.evaluate(OVERLAPPING_TEXT) == []
    assert page.locator("script").count() == 0
    assert {SCRIPT, DOLLARS} <= set(page.locator("svg text").all_text_contents())
    assert page.locator("figure svg").count() == 6
    tooltips = "\n".join(page.locator("svg title").all_text_contents())
    assert all(value in tooltips for value in ("H = ", "cosine ", "pleasure ", f"{SCRIPT}, called"))
    assert f"texts of {SCRIPT}" in page.inner_text("body")
