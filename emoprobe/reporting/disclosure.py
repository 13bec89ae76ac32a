"""Disclosure control: no figure describes under `MIN_PEOPLE` people, even by subtraction."""

import re

import numpy as np
import pandas as pd

from emoprobe.text.repair import repair_text

MIN_PEOPLE = 5
SMALL_GROUPS = "(small groups)"
_EMAIL_ADDRESS = re.compile(r"[\w.+'%-]{1,64} ?@ ?[\w-]{1,63}(\.[\w-]{1,63})+")
_DIGIT_STRING = re.compile(r"[+(]{0,2}\d(?:[\s().‐-―/-]{0,3}\d){5,}")
_DATE_OR_RANGE = re.compile(r"(19|20)\d\d ?[-–/] ?(19|20)?\d\d|\d\d?\.\d\d ?[-–] ?\d\d?\.\d\d")


def pool_small_groups(answers: pd.DataFrame, column: str) -> tuple[pd.Series, pd.Series]:
    """Pool the groups of under `MIN_PEOPLE` people.

    A pool that is itself too small joins the smallest other group. Omitting it would not hide it,
    because it is the total minus the groups shown.

    Args:
        answers: Has the column `person`.
        column: The column of group names.

    Returns:
        The name to show for each answer, and whether the answer must not be quoted. Those of a
        pool that is too small are withheld, with enough others to make `MIN_PEOPLE` people.
    """
    groups, people = answers[column], answers["person"]
    sizes = people.groupby(groups).nunique()
    is_small = groups.map(sizes) < MIN_PEOPLE
    shortfall = MIN_PEOPLE - people[is_small].nunique()
    if shortfall <= 0 or not is_small.any():
        return groups.mask(is_small, SMALL_GROUPS), pd.Series(False, groups.index)
    if is_small.all():
        return groups.mask(is_small, SMALL_GROUPS), is_small
    host = sizes[sizes >= MIN_PEOPLE].idxmin()
    padding = _sample_people(people, people[groups == host], people[is_small])
    names = groups.mask(is_small | (groups == host), f"{host} + small groups")
    return names, is_small | (padding & (groups == host))


def _sample_people(people: pd.Series, eligible: pd.Series, members: pd.Series) -> pd.Series:
    """Mark the rows of enough random `eligible` people to bring `members` to `MIN_PEOPLE`."""
    candidates = np.random.default_rng(0).permutation(np.setdiff1d(eligible, members))
    return people.isin(candidates[: MIN_PEOPLE - members.nunique()])


def pad_undated_answers(answers: pd.DataFrame) -> pd.Series:
    """Remove random people's dates if the total minus the periods would reveal too few people.

    Args:
        answers: Has the columns `person` and `date`.

    Returns:
        The dates, of which those of no people or at least `MIN_PEOPLE` are missing.
    """
    dates, people = answers["date"], answers["person"]
    undated = people[dates.isna()]
    if 0 < undated.nunique() < MIN_PEOPLE:
        return dates.mask(_sample_people(people, people, undated))
    return dates


def mask_email_addresses(text: str) -> str:
    """Repair a text, so that markup hides no address, and replace addresses with `[e-mail]`.

    Args:
        text: Text as a system exported it.

    Returns:
        The masked text, on one line.
    """
    if "\u200b" in text:  # `repair_text` can read it as a space, which would split an address
        tokens = text.split()
        text = " ".join(each.replace("\u200b", "") if "@" in each else each for each in tokens)
    text = repair_text(text)
    return _EMAIL_ADDRESS.sub("[e-mail]", text) if "@" in text else text


def mask_names(names: pd.Series) -> pd.Series:
    """Apply `mask_identifiers` to the names of groups, topics, questions or documents.

    Args:
        names: Strings.

    Returns:
        The masked names. Distinct names that become equal are numbered, so they stay distinct.
    """
    masked = pd.Series({name: mask_identifiers(name) for name in names.unique()}, dtype=object)
    numbers = masked.groupby(masked).cumcount() + 1
    is_repeated = masked.duplicated(keep=False)
    masked[is_repeated] = [
        f"{name} ({n})" for name, n in zip(masked[is_repeated], numbers[is_repeated], strict=True)
    ]
    return names.map(masked).astype(object)


def mask_identifiers(text: str) -> str:
    """Repair a text, and mask e-mail addresses and six or more digits with any separators.

    Args:
        text: Input text.

    Returns:
        The masked text. Ranges of years or times are kept.
    """
    return _DIGIT_STRING.sub(
        lambda match: match[0] if _DATE_OR_RANGE.fullmatch(match[0]) else "[number]",
        mask_email_addresses(text),
    )
