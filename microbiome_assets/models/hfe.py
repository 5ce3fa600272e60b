"""Hierarchical feature engineering: choose taxa and clades along the taxonomy."""

from collections import defaultdict
from functools import cache
from typing import Any, Self

import numpy as np
from scipy.special import xlogy
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from microbiome_assets.cohorts.alignment import by_sample_id
from microbiome_assets.cohorts.samples import Samples
from microbiome_assets.cohorts.taxa.lineages import (
    completed,
    format_lineage,
    lineage_of_name,
    parse_lineage,
)

# A clade is its lineage below the kingdom. A column of the table adds its position to that.
Node = tuple[str | int, ...]


class HFE(TransformerMixin, BaseEstimator):
    """Replace taxa by the informative nodes of their tree (Oudah and Henschel 2018).

    1. Start from the taxa that are named to species, and the deepest named clade of the others.
    2. Replace a node by its parent while they correlate by more than `max_correlation`.
    3. On the path from each node to the root, keep those whose information gain is positive and
       at least the path's mean.
    4. Add the taxa without a species whose gain exceeds the mean of the kept nodes.

    `X` is `Samples`, whose lineages give the tree. The output is relative abundances, and may have
    no columns.

    Attributes:
        features_: The columns of `transform`: a taxon's name, or the lineage of a sum of several.
        members_: The taxa that each of them sums.
        gains_: Their information gains, in bits.

    Example:
        >>> import pandas as pd
        >>> table = pd.DataFrame([[1, 1, 8]] * 5 + [[4, 4, 2]] * 5, columns=["a", "b", "c"])
        >>> lineages = pd.Series({"a": "g__A;s__a", "b": "g__A;s__b", "c": "g__C;s__c"})
        >>> HFE().fit(Samples.of(table, lineages=lineages), [0] * 5 + [1] * 5).features_
        ['g__A', 'c']
    """

    def __init__(self, max_correlation: float = 0.7) -> None:
        self.max_correlation = max_correlation

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the nodes, with the labels `y`."""
        samples, label = Samples.of(X), np.unique(by_sample_id(X, y), return_inverse=True)[1]
        table, taxa = samples.relative.to_numpy(), samples.abundance.columns
        members: dict[Node, list[int]] = defaultdict(list)
        starts: list[Node] = []
        set_aside: list[Node] = []
        for position, lineage in enumerate(samples.lineages.reindex(taxa).fillna("")):
            clade = _clade(taxa[position], lineage)
            leaf: Node = (*clade, position)
            for depth in range(len(leaf)):
                members[leaf[: depth + 1]].append(position)
            if clade and clade[-1].startswith("s__"):
                starts.append(leaf)
            else:
                set_aside.append(leaf)
                starts += [clade] * bool(clade)

        @cache
        def abundance(node: Node) -> np.ndarray:
            columns = members[node]
            return table[:, columns[0]] if len(columns) == 1 else table[:, columns].sum(axis=1)

        @cache
        def representative(node: Node) -> Node:
            parent = node[:-1]
            if parent and _correlation(abundance(node), abundance(parent)) > self.max_correlation:
                return representative(parent)
            return node

        @cache
        def gain(node: Node) -> float:
            return information_gain(abundance(node), label)

        active = dict.fromkeys(map(representative, starts))
        kept: dict[Node, float] = {}
        for node in active:
            path = [node[: depth + 1] for depth in range(len(node)) if node[: depth + 1] in active]
            mean = np.mean([gain(step) for step in path])
            kept |= {step: gain(step) for step in path if gain(step) > max(0, mean - 1e-12)}
        bar = np.mean(list(kept.values())) + 1e-12 if kept else 0
        kept |= {leaf: gain(leaf) for leaf in set_aside if gain(leaf) > bar}

        # A clade of one member is that member, and is kept once.
        distinct = {tuple(members[node]): node for node in kept}
        self.members_ = [taxa[list(columns)].tolist() for columns in distinct]
        self.features_ = [
            names[0] if len(names) == 1 else ";".join(map(str, node))
            for names, node in zip(self.members_, distinct.values(), strict=True)
        ]
        self.gains_ = np.array([kept[node] for node in distinct.values()])
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Samples by `features_`. An absent taxon is zero."""
        check_is_fitted(self)
        samples = Samples.of(X)
        sums = [samples.shares_of(names).sum(axis=1) for names in self.members_]
        return np.column_stack([np.empty((len(samples), 0)), *sums])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """`features_`, as scikit-learn's pipelines ask for them."""
        return np.array(self.features_, dtype=object)


def information_gain(values: np.ndarray, label: np.ndarray) -> float:
    """Bits that `values` tell of classes 0, 1, ..., once binned as in Fayyad and Irani (1993).

    As in Weka, a cut must pay for the choice among the distinct values only.

    >>> round(information_gain(np.arange(8), np.repeat([0, 1], 4)), 6)
    1.0
    """
    order = np.argsort(values, kind="stable")
    ordered, classes = values[order], np.eye(label.max() + 1)[label[order]]
    total, pending = 0.0, [(0, len(values))]
    while pending:
        start, end = pending.pop()
        cuts = np.flatnonzero(ordered[start + 1 : end] != ordered[start : end - 1])
        if not cuts.size:
            continue
        running = classes[start:end].cumsum(axis=0)
        whole, left = running[-1], running[cuts]
        best = (_bits(left) + _bits(whole - left)).argmin()
        parts = np.array([whole, left[best], whole - left[best]])
        bits, present, signs = _bits(parts), (parts > 0).sum(axis=1), np.array([1, -1, -1])
        price = np.log2(len(cuts) * (3.0 ** present[0] - 2))
        price -= signs @ (present * bits / parts.sum(axis=1))
        if signs @ bits > max(price, 1e-9):
            total += signs @ bits
            middle = start + cuts[best] + 1
            pending += [(start, middle), (middle, end)]
    return float(total / len(values))


def _bits(counts: np.ndarray) -> np.ndarray:
    """Each row's entropy times its number of samples."""
    sizes = counts.sum(axis=1)
    return (xlogy(sizes, sizes) - xlogy(counts, counts).sum(axis=1)) / np.log(2)


def _correlation(child: np.ndarray, parent: np.ndarray) -> float:
    """The size of Pearson's r, and 0 for a constant."""
    child, parent = child - child.mean(), parent - parent.mean()
    spread = np.sqrt((child @ child) * (parent @ parent))
    return abs(child @ parent) / spread if spread > 0 else 0.0


def _clade(taxon: str, lineage: str) -> tuple[str, ...]:
    """The named ranks below the kingdom. Without a lineage, a species' name gives its genus."""
    ranks = completed(parse_lineage(lineage)) or lineage_of_name(taxon)
    ranks.pop("kingdom", None)
    return tuple(format_lineage(ranks).split(";")) if ranks else ()
