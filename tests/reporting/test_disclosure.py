import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emoprobe.reporting.differencing import ShownSets
from emoprobe.reporting.disclosure import MIN_PEOPLE, mask_identifiers, pool_small_groups


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6))
def test_no_shown_or_withheld_set_is_small(sizes):
    groups = [f"g{index}" for index, size in enumerate(sizes) for _ in range(size)]
    answers = pd.DataFrame({"group": groups, "person": range(len(groups))})
    names, is_withheld = pool_small_groups(answers, "group")
    assert names.value_counts().min() >= min(MIN_PEOPLE, len(groups))
    assert is_withheld.sum() in (0, min(MIN_PEOPLE, len(groups)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mail a.b+c@mail.example.com.", "Mail [e-mail]."),
        ("Ring +44 (0)20 7946 0958 or (555) 010-0199", "Ring [number] or [number]"),
        ("<p>jo&#64;example.com</p>07700&nbsp;900&nbsp;123", "[e-mail] [number]"),
        ("07700\u200b900\u200b123 jo@my\u200bcompany.com jo＠a.org", "[number] [e-mail] [e-mail]"),
        ("Number AB1234567, born 01/02/1950", "Number AB[number], born [number]"),
        ("£1,200 in 2023-2024, 10.30-11.45, ward 12", "£1,200 in 2023-2024, 10.30-11.45, ward 12"),
    ],
)
def test_identifiers_are_masked(text, expected):
    assert mask_identifiers(text) == expected


def test_small_group_is_neither_shown_nor_derivable(build_scored, run_report):
    page, tables = run_report(
        build_scored(
            (30, "positive", {"team": "Sales"}),
            (20, "positive", {"team": "Support"}),
            (1, "negative", {"team": "Legal", "text": "My manager bullies me"}),
        ),
        group_by="team",
    )
    assert dict(tables["groups"][["group", "total"]].to_numpy()) == {
        "Sales": 30,
        "Support + small groups": 21,
    }
    output = page + "".join(table.to_csv() for table in tables.values())
    assert "Legal" not in output and "bullies" not in output


def test_group_size_counts_people_not_rows(build_scored, run_report):
    scored = build_scored(
        (12, "negative", {"team": "Legal", "respondent": ["p1", "p2"] * 6}),
        *((9, "positive", {"team": team, "respondent": None}) for team in ("Sales", "Support")),
    )
    assert "Legal" not in run_report(scored, group_by="team")[0]


def test_small_period_joins_its_neighbour(build_scored, run_report):
    scored = build_scored(
        *((40, "positive", {"date": f"2025-0{month}-01"}) for month in (1, 2)),
        (2, "negative", {"date": "2025-03-01"}),
    )
    periods = run_report(scored, time_column="date")[1]["periods"]
    assert list(periods["period"]) == ["Jan 2025", "Feb to Mar 2025"]


def test_no_quotes_leaves_out_every_word(build_scored, run_report):
    scored = build_scored((30, "negative", {}), (30, "positive", {}))
    page, tables = run_report(scored)
    assert "parking" in page and {"themes", "phrases", "read-first"} <= tables.keys()
    page, tables = run_report(scored, quotes=False)
    output = page + "".join(table.to_csv() for table in tables.values())
    assert not any(word in output for word in ("parking", "dreadful", "nurses", "lovely"))


def test_small_question_has_only_status_counts(build_scored, run_report):
    scored = build_scored(
        (30, "positive", {"q": "Visit?", "respondent": range(30)}),
        (8, "negative", {"q": "Complaint?", "respondent": [1, 2, 3, 4] * 2}),
    )
    page, tables = run_report(scored, question_column="q")
    assert [name for name in tables if "Complaint?" in set(tables[name]["question"])] == [
        "statuses"
    ]
    assert "Fewer than 5 people" in page and "dreadful" not in page
    assert set(run_report(scored.head(4), text_column="text")[1]) == {"findings", "statuses"}


@given(st.lists(st.sampled_from([0, 0, 0, 1, 2, 3, 6]), min_size=12, max_size=12))
def test_no_sum_of_shown_sets_isolates_few_people(counts):
    cells = np.repeat(np.arange(12), counts)
    answers = pd.DataFrame({"a": cells // 4, "b": cells % 4}).astype(str)
    # Five more people in each set, in intersections that keep the graph sparse.
    base = pd.DataFrame({"a": list("0122") * 5, "b": list("0123") * 5})
    answers = pd.concat([answers, base], ignore_index=True)

    def has_small_difference(first, second):
        unions = [
            [
                names.isin(names.unique()[list(flags)]).to_numpy()
                for flags in product([False, True], repeat=names.nunique())
            ]
            for names in (first, second)
        ]
        return any(0 < (left != right).sum() < MIN_PEOPLE for left, right in product(*unions))

    shown = ShownSets(answers.index.to_series())
    first, second = (shown.add_partition(answers[column]) for column in "ab")
    assert not has_small_difference(first, second)
    assert (second != answers["b"]).any() == has_small_difference(answers["a"], answers["b"])


def test_nested_groups_topics_and_undated_answers_isolate_nobody(build_scored, run_report):
    def build_block(count, department, manager, topic):
        columns = {"department": department, "manager": manager, "topic": topic}
        return count, "positive", columns | {"date": (["2025-01-05", "2025-02-05"] * count)[:count]}

    scored = build_scored(
        build_block(30, "Sales", "Ann", "pay; hours"),
        build_block(1, "Sales", "Bob", "hours"),
        build_block(30, "Support", "Bob", "pay; tools"),
        build_block(30, "Legal", "Cy", "pay"),
    )
    scored.loc[0, "date"] = ""
    options = {"group_by": ["department", "manager"], "topic_columns": "topic"}
    page, tables = run_report(scored, time_column="date", **options)
    assert set(tables["groups"]["group"]) == {"Sales", "Support", "Legal", "Ann + Bob", "Cy"}
    assert set(tables["topics"]["name"]) == {"hours", "tools"}
    assert tables["periods"]["total"].sum() == len(scored) - MIN_PEOPLE
    assert "groups are joined" in page and "also leave out 4" in page


def test_quotes_are_repaired_and_keep_highlights(build_scored, run_report):
    text = "<p>The cafÃ© was awful.</p><p>Mail jo&#64;example.com</p>"
    evidence = json.dumps([{"text": "cafÃ©", "weight": 1}])
    scored = build_scored((9, "negative", {"text": text}), (9, "positive", {}))
    page = run_report(scored.assign(evidence=evidence))[0]
    assert "The <mark>café</mark> was awful. Mail [e-mail]" in page
    assert "example.com" not in page and "“example”" not in page


@pytest.mark.parametrize(
    ("quotes", "expected"),
    [(True, {"Al [number]", "Jo [number]"}), (False, {"Document 1", "Document 2"})],
)
def test_group_and_document_names_are_masked(build_scored, run_report, quotes, expected):
    turns = {"speaker": list("abcdef"), "start_seconds": range(6)}
    scored = build_scored(
        (6, "negative", turns | {"document": "Jo 07700900123", "manager": "a@corp.com"}),
        (6, "positive", turns | {"document": "Al 07700900124", "manager": "b@corp.com"}),
    )
    page, tables = run_report(scored, group_by=["manager", "document"], quotes=quotes)
    assert set(tables["arcs"]["document"]) == expected
    assert set(tables["groups"]["group"]) == {"[e-mail] (1)", "[e-mail] (2)", *expected}
    assert "corp.com" not in page and "07700" not in page
