"""Sources of labelled tables: a file, a directory of splits, a named corpus or the Hub."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd
import pyarrow as pa

from emoprobe.constants import SPLIT_NAMES
from emoprobe.data import empathetic_dialogues
from emoprobe.data.formats import FORMATS
from emoprobe.data.formats.arrow import build_arrow_table
from emoprobe.data.io import read_table
from emoprobe.data.table import ReadOptions, Table
from emoprobe.errors import UserError

if TYPE_CHECKING:
    import datasets

Source: TypeAlias = "str | Path | pd.DataFrame | datasets.Dataset | dict[str, Any]"

_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+(:[\w.-]+)?")


def open_splits(source: Source, options: ReadOptions, default_split: str) -> dict[str, Table]:
    """Open every split of a source.

    Args:
        source: A path, Hub id, corpus name, DataFrame or dataset, or a dict of them by split.
        options: Read options.
        default_split: The split name of a source that is a single table.

    Returns:
        Tables by split name.
    """
    if isinstance(source, pd.DataFrame):
        cells = source.astype(object).where(source.notna(), None).to_numpy().tolist()
        rows = [[list(c) if pd.api.types.is_list_like(c) else c for c in row] for row in cells]
        columns, name = list(map(str, source.columns)), f"the {default_split} DataFrame"
        return {default_split: Table(name, columns, len(rows), lambda: enumerate(rows, 1), "row")}
    if type(source) is dict:  # a DatasetDict is a subclass, whose splits have other names
        return {
            split: open_split(source[key], options, split)
            for split, keys in SPLIT_NAMES.items()
            for key in keys
            if key in source
        }
    if not isinstance(source, str | Path):
        return _open_dataset_splits(
            source if isinstance(source, dict) else {default_split: source}, "dataset"
        )

    path = Path(source)
    if path.is_dir():
        return _open_directory_splits(path, options)
    if path.is_file() and path.name.endswith((".tar.gz", ".tgz")):
        return {split: empathetic_dialogues.read_split(path, split) for split in SPLIT_NAMES}
    if isinstance(source, str) and not path.exists():
        if source == empathetic_dialogues.NAME:
            return open_splits(empathetic_dialogues.download_archive(), options, default_split)
        if _HUB_ID.fullmatch(source) and path.suffix[1:].lower() not in (*FORMATS, "gz"):
            return _open_hub_splits(source)
    return {default_split: read_table(path, options)}


def get_source_name(source: Source) -> str:
    """Name a source without revealing its local path.

    Args:
        source: A path, Hub id, corpus name, DataFrame or dataset, or a dict of them by split.

    Returns:
        A file name, a Hub id or a generic description.
    """
    if not isinstance(source, str | Path):
        return "a table in memory"
    return Path(source).resolve().name if Path(source).exists() else str(source)


def open_split(source: Source, options: ReadOptions, split: str) -> Table:
    """Open one split of a source.

    Args:
        source: A path, Hub id, corpus name, DataFrame or dataset, or a dict of them by split.
        options: Read options.
        split: Split name.

    Returns:
        The table.
    """
    return require_split(open_splits(source, options, split), source, split)


def require_split(splits: dict[str, Table], source: Source, split: str) -> Table:
    """Select a split that must exist.

    Args:
        splits: Output of `open_splits`.
        source: Named in the error message.
        split: Split name.

    Returns:
        The table.

    Raises:
        UserError: If `split` is missing.
    """
    if split not in splits:
        name = source if isinstance(source, str | Path) else "The dataset"
        raise UserError(
            f"{name} has no labelled {split} split. Found: {', '.join(splits) or 'none'}."
        )
    return splits[split]


def _open_directory_splits(directory: Path, options: ReadOptions) -> dict[str, Table]:
    splits = {}
    for split, names in SPLIT_NAMES.items():
        files = sorted(path for path in directory.iterdir() if path.stem.lower() in names)
        if len(files) > 1:
            raise UserError(
                f"{directory} has several {split} files: {files[0].name}, {files[1].name}."
            )
        if files:
            splits[split] = read_table(files[0], options)
    return splits


def _open_hub_splits(source: str) -> dict[str, Table]:
    import datasets  # slow to import, and scoring a file does not need it

    repository, _, configuration = source.partition(":")
    try:
        return _open_dataset_splits(
            datasets.load_dataset(repository, configuration or None), source
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(
            f"{source} is not a local file, and could not be loaded from the Hub ({error})."
        ) from error


def _open_dataset_splits(dataset: dict[str, Any], name: str) -> dict[str, Table]:
    return {
        split: _convert_dataset(dataset[key], f"{name} ({key})")
        for split, keys in SPLIT_NAMES.items()
        for key in keys
        if key in dataset and not _has_hidden_labels(dataset[key])
    }


def _has_hidden_labels(dataset: "datasets.Dataset") -> bool:
    """Test whether every label is -1, as in a benchmark's test split."""
    return any(
        hasattr(feature, "names") and dataset.unique(column) == [-1]
        for column, feature in dataset.features.items()
    )


def _convert_dataset(dataset: "datasets.Dataset", name: str) -> Table:
    """Convert a dataset to a table, with class ids replaced by class names."""
    arrow = dataset.with_format("arrow")[:]
    for index, (column, feature) in enumerate(dataset.features.items()):
        if names := getattr(getattr(feature, "feature", feature), "names", None):
            named = [_decode_class_ids(value, names) for value in arrow[column].to_pylist()]
            arrow = arrow.set_column(index, column, pa.array(named))
    return build_arrow_table(name, arrow.schema, len(arrow), lambda: iter(arrow.to_batches()))


def _decode_class_ids(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_decode_class_ids(item, names) for item in value]
    return None if value is None or value < 0 else names[value]
