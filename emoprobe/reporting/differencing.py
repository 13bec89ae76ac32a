"""Prevents figures whose difference describes under `MIN_PEOPLE` people.

Two partitions of the answers form a bipartite graph: a node per set, and an edge per intersection.
Adding and subtracting the sets' counts isolates the people on the edges of a cut, so every cut must
have either no people or at least `MIN_PEOPLE`.
"""

import heapq
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from emoprobe.reporting.disclosure import MIN_PEOPLE

# The people of each intersection, by its two nodes.
Edges = dict[tuple[int, int], set[int]]


class ShownSets:
    """The partitions of one question's answers that have figures.

    Args:
        people: The person of each answer, as an integer.
    """

    def __init__(self, people: pd.Series) -> None:
        self._people = people
        self._partitions: list[np.ndarray] = []

    def add_partition(self, names: pd.Series) -> pd.Series:
        """Register a partition, merging sets until it has no small cut with an earlier one.

        Args:
            names: The set of each answer. Each set has at least `MIN_PEOPLE` people.

        Returns:
            The names to show. Those of merged sets are joined by ` + `.
        """
        original_codes, distinct = pd.factorize(names)
        targets = np.arange(len(distinct))
        for partition in self._partitions:
            while pair := self._find_sets_to_merge(partition, targets[original_codes]):
                targets[targets == pair[0]] = pair[1]
        self._partitions.append(targets[original_codes])
        merged = pd.Series(distinct.astype(str)).groupby(targets).transform(" + ".join)
        return pd.Series(merged.to_numpy(object)[original_codes], names.index)

    def add_subset(self, answer_indices: Collection[int]) -> bool:
        """Register a subset, such as a topic, if its figures can be shown.

        Args:
            answer_indices: Index labels of its answers.

        Returns:
            False if it has under `MIN_PEOPLE` people, or differs from shown sets by so few.
        """
        is_member = self._people.index.isin(answer_indices)
        codes = is_member.astype(int)
        if (
            self._people[is_member].nunique() < MIN_PEOPLE
            or 0 < self._people[~is_member].nunique() < MIN_PEOPLE
            or any(_find_small_cut(self._build_edges(each, codes)) for each in self._partitions)
        ):
            return False
        self._partitions.append(codes)
        return True

    def _build_edges(self, earlier: np.ndarray, codes: np.ndarray) -> Edges:
        """Represent an earlier set by the negative node `~code`, and a new one by its code."""
        rows = pd.DataFrame({"earlier": ~earlier, "new": codes, "person": self._people.to_numpy()})
        edges: Edges = defaultdict(set)
        capped = rows.drop_duplicates().groupby(["earlier", "new"]).head(MIN_PEOPLE)
        for first, second, person in capped.to_numpy().tolist():
            edges[first, second].add(person)
        return edges

    def _find_sets_to_merge(self, earlier: np.ndarray, codes: np.ndarray) -> tuple[int, int] | None:
        """Find two new sets on opposite sides of a small cut, which merging them removes."""
        edges = self._build_edges(earlier, codes)
        if not (side := _find_small_cut(edges)):
            return None
        node, crossing = next(edge for edge in edges if (edge[0] in side) != (edge[1] in side))
        # `node` has more people than the cut, so it has a neighbour on its own side.
        neighbours = [new for old, new in edges if old == node and (new in side) == (old in side)]
        return crossing, min(neighbours, key=np.bincount(codes).__getitem__)


def _find_small_cut(edges: Edges) -> set[int]:
    """Return one side of a small cut, or an empty set, by Nagamochi and Ibaraki's contraction."""
    roots = {node: node for edge in edges for node in edge}
    while True:
        graph: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for (first, second), people in edges.items():
            if roots[first] != roots[second]:
                graph[roots[first]][roots[second]] |= people
                graph[roots[second]][roots[first]] |= people
        if not graph:
            return set()
        for root, neighbours in graph.items():
            if len(set().union(*neighbours.values())) < MIN_PEOPLE:
                return {node for node in roots if roots[node] == root}
        contracted = _merge_connected_nodes(graph)
        roots = {node: contracted.get(root, root) for node, root in roots.items()}


def _merge_connected_nodes(graph: dict[int, dict[int, set[int]]]) -> dict[int, int]:
    """Map each node to a representative from which no small cut separates it.

    In maximum adjacency order, a cut between a node and its predecessor is at least as large as
    the node's edges to all visited nodes.
    """
    attached: dict[int, set[int]] = defaultdict(set)
    queue = [(0, node) for node in sorted(graph)]
    roots: dict[int, int] = {}
    root = queue[0][1]
    while queue:
        node = heapq.heappop(queue)[1]
        if node in roots:
            continue
        root = roots[node] = root if len(attached[node]) >= MIN_PEOPLE else node
        for neighbour, people in graph[node].items():
            attached[neighbour] |= people
            heapq.heappush(queue, (-len(attached[neighbour]), neighbour))
    return roots
