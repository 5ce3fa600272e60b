"""The hybrid dynamic tree cut (Langfelder, Zhang and Horvath 2008).

It gives the labels of R's ``cutreeDynamic(method="hybrid", pamRespectsDendro=TRUE)``.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

_SCATTER_BY_DEEP_SPLIT = (0.64, 0.73, 0.82, 0.91, 0.95)


@dataclass(eq=False)
class _Branch:
    """A basic branch lists features in the order they joined; a composite lists basic branches."""

    members: list[int] = field(default_factory=list)
    parts: list[_Branch] = field(default_factory=list)
    size: int = 0
    attach_height: float | None = None
    absorbed: bool = False
    small_group: bool = False


@dataclass(frozen=True)
class _Criteria:
    """What a branch needs in order to stand as a module."""

    distances: np.ndarray
    min_size: int
    lowest_split: float
    cut_height: float
    max_scatter: float
    min_gap: float

    def scatter(self, branch: _Branch) -> float:
        """The mean distance within the core, the members that joined first."""
        base, size = self.min_size / 2 + 1, len(branch.members)
        core = branch.members[: int(base + np.sqrt(size - base)) if size > base else size]
        return self.distances[np.ix_(core, core)].sum() / max(len(core) * (len(core) - 1), 1)

    def is_distinct(self, branch: _Branch, height: float) -> bool:
        scatter = self.scatter(branch)
        return scatter <= self.max_scatter and height - scatter >= self.min_gap

    def fails(self, branch: _Branch, height: float) -> bool:
        return not branch.parts and (
            branch.size < self.min_size
            or height < self.lowest_split
            or not self.is_distinct(branch, height)
        )

    def is_module(self, branch: _Branch) -> bool:
        height = self.cut_height if branch.attach_height is None else branch.attach_height
        return (
            not branch.absorbed
            and branch.size >= self.min_size
            and height > self.scatter(branch)
            and self.is_distinct(branch, height)
        )


def cut_tree(
    linkage: np.ndarray,
    distances: np.ndarray,
    min_size: int = 20,
    deep_split: int = 1,
    assign_outliers: bool = True,
) -> np.ndarray:
    """Each feature's module, numbered from 1 by falling size, or 0 where it has none.

    Args:
        linkage: SciPy's average linkage of `distances`.
        distances: The square matrix, with a zero diagonal.
        min_size: The fewest features of a module.
        deep_split: From 0 to 4; higher values accept looser branches, so give more modules.
        assign_outliers: Whether features beside a module may join it (the "PAM" stage).
    """
    labels = np.zeros(len(distances), dtype=int)
    heights = linkage[:, 2]
    if not len(heights):
        return labels
    lowest = heights[max(1, round(0.05 * len(heights))) - 1]
    span, share = 0.99 * (heights[-1] - lowest), _SCATTER_BY_DEEP_SPLIT[deep_split]
    criteria = _Criteria(
        distances, min_size, lowest, lowest + span, lowest + share * span, 0.75 * (1 - share) * span
    )
    merges = linkage[heights <= criteria.cut_height]
    if len(merges) < min_size:
        return labels

    branches, homes = _grow_branches(merges, criteria)
    modules = [branch for branch in branches if criteria.is_module(branch)]
    for number, module in enumerate(modules, start=1):
        labels[module.members] = number
    if assign_outliers and modules:
        _assign_outliers(labels, modules, branches, homes, criteria)
    by_size = np.argsort(-np.bincount(labels)[1:], kind="stable")
    return np.concatenate([[0], np.argsort(by_size) + 1])[labels]


def _grow_branches(
    merges: np.ndarray, criteria: _Criteria
) -> tuple[list[_Branch], dict[int, _Branch]]:
    """The basic branches in order of creation, and the composite of each feature outside them."""
    features = len(criteria.distances)
    basic: list[_Branch] = []
    homes: dict[int, _Branch] = {}
    at_node: dict[int, _Branch] = {}

    def absorb(branch: _Branch, members: list[int]) -> _Branch:
        if branch.parts:
            homes.update(dict.fromkeys(members, branch))
        else:
            branch.members += members
        branch.size += len(members)
        return branch

    for node, (*children, height, _) in enumerate(merges, start=features):
        left, right = sorted(map(int, children))
        if right < features:
            basic.append(_Branch([left, right], size=2))
            at_node[node] = basic[-1]
        elif left < features:
            at_node[node] = absorb(at_node.pop(right), [left])
        else:
            pair = sorted((at_node.pop(left), at_node.pop(right)), key=lambda branch: branch.size)
            failing = next((branch for branch in pair if criteria.fails(branch, height)), None)
            if failing:
                failing.absorbed, failing.small_group = True, criteria.is_distinct(failing, height)
                at_node[node] = absorb(pair[1] if failing is pair[0] else pair[0], failing.members)
            else:
                for branch in pair:
                    branch.attach_height = height
                parts = [part for branch in pair for part in branch.parts or [branch]]
                at_node[node] = _Branch(parts=parts, size=pair[0].size + pair[1].size)
    return basic, homes


def _assign_outliers(
    labels: np.ndarray,
    modules: list[_Branch],
    branches: list[_Branch],
    homes: dict[int, _Branch],
    criteria: _Criteria,
) -> None:
    """Move small groups, whole, and single features to the nearest module on their composite."""
    to_module = np.column_stack([criteria.distances[:, m.members].mean(axis=1) for m in modules])
    diameters = [
        to_module[module.members, column].max() * module.size / (module.size - 1)
        for column, module in enumerate(modules)
    ]
    columns = {module: column for column, module in enumerate(modules)}
    # Where small groups nest, the one that was started last keeps the feature.
    group_of = {feature: b for b in branches if b.small_group for feature in b.members}
    units: dict[_Branch | int, list[int]] = {}
    for feature in homes:
        units.setdefault(group_of.get(feature, feature), []).append(feature)
    for unit in units.values():
        nearby = sorted(columns[part] for part in homes[unit[0]].parts if part in columns)
        if nearby:
            distance = to_module[unit].mean(axis=0)
            nearest = nearby[distance[nearby].argmin()]
            if distance[nearest] < max(diameters[nearest], criteria.cut_height):
                labels[unit] = nearest + 1
