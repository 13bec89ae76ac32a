"""The judgement corpus: texts with two independent sets of model labels. Prints their agreement."""

import argparse
import re
from pathlib import Path

import corpora
import label_maps
import pandas as pd
from sklearn.metrics import cohen_kappa_score

DIRECTORY = Path(__file__).parent / "judgement"
DIMENSIONS = ["capacity", "normality", "propriety", "tenacity", "veracity"]
PUBLIC_REGISTERS = {
    "vader-nyt": "editorials",
    "dynasent": "restaurant reviews",
    "nhs-phase1": "patient feedback",
}


def read_judgements(data: Path, split: str) -> pd.DataFrame:
    """Return `text`, `register`, `judgement` and `polarity`.

    Validation and test texts have their first labels. In training, a dimension or polarity on
    which the two labellings disagree is unknown.
    """
    table = _read_all_splits(data).query("split == @split")
    rows = []
    for first, second in zip(table["labels"], table["second_labels"], strict=True):
        present, other = _parse_dimensions(first), _parse_dimensions(second)
        # The oldest first labels have no sign.
        signs = list(filter(None, map(_parse_polarity, (first, second))))
        if split == "train":
            cell = label_maps.format_cell(sorted(present & other), unknown=sorted(present ^ other))
            rows.append((cell, signs[0] if len(set(signs)) == 1 else None))
        else:
            rows.append(("; ".join(sorted(present)), signs[0] if present and signs else None))
    cells = pd.DataFrame(rows, table.index, ["judgement", "polarity"])
    return table[["text", "register"]].join(cells)


def measure_agreement(data: Path) -> dict[str, float]:
    """Return Cohen's kappa between the two labellings, by dimension and for polarity."""
    table = _read_all_splits(data)[["labels", "second_labels"]]
    dimensions, polarities = table.map(_parse_dimensions), table.map(_parse_polarity).dropna()
    flags = {name: dimensions.map(lambda found, name=name: name in found) for name in DIMENSIONS}
    columns = flags | {"any judgement": dimensions.map(bool), "polarity": polarities}
    return {name: cohen_kappa_score(*pair.to_numpy().T) for name, pair in columns.items()}


def _read_all_splits(data: Path) -> pd.DataFrame:
    tables = []
    for path in sorted(DIRECTORY.glob("*.tsv")):
        table = pd.read_csv(path, **corpora.UNQUOTED)
        kind, _, suffix = path.stem.partition("-")
        if kind == "written":
            table = table.assign(split="train", register=suffix)
        elif kind == "comments":
            comments = corpora.read_comments(data, "test" if suffix == "test" else "train")
            texts = comments["text"][table["id"]].to_numpy()
            table = table.assign(text=texts, split=suffix, register="forum comments")
        elif path.stem in PUBLIC_REGISTERS:
            rows = corpora.read_parquet(data, path.stem).iloc[table["id"].astype(int)]
            columns = {name: rows[name].to_numpy() for name in ("text", "split")}
            table = table.assign(**columns, register=PUBLIC_REGISTERS[path.stem])
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _parse_dimensions(cell: str) -> set[str]:
    return set(re.findall("[a-z]+", cell))


def _parse_polarity(cell: str) -> str | None:
    """The first sign is that of the strongest judgement."""
    sign = re.search("[+-]", cell)
    return {"+": "positive", "-": "negative"}[sign[0]] if sign else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, help="the directory of the corpora")
    for name, kappa in measure_agreement(parser.parse_args().data).items():
        print(f"{name}: {kappa:.3f}")
