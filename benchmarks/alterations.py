"""What users do to a samples-by-taxa table or to a marker: some of it sound, and some not."""

from collections.abc import Callable

import numpy as np
import pandas as pd

Alteration = Callable[[pd.DataFrame], pd.DataFrame]


def shares(table: pd.DataFrame) -> pd.DataFrame:
    return table.div(table.sum(axis=1), axis=0)


def reads(table: pd.DataFrame, depth: int) -> pd.DataFrame:
    drawn = np.random.default_rng(0).multinomial(depth, shares(table) * (1 - 1e-12))
    return pd.DataFrame(drawn, table.index, table.columns, dtype=float)


def one_changed(table: pd.DataFrame, change: Alteration) -> pd.DataFrame:
    return pd.concat([shares(change(table[:1])), shares(table[1:])]).fillna(0)


def overgrown(table: pd.DataFrame) -> pd.DataFrame:
    """The commonest taxon takes 95%, and what that pushes under the limit of detection is lost."""
    own = shares(table)
    grown = 0.05 * own + 0.95 * own.eq(own.max(axis=1), axis=0)
    return grown.where(grown.ge(own[own > 0].min(axis=1), axis=0), 0)


def renumbered(table: pd.DataFrame, by_abundance: bool) -> pd.DataFrame:
    """As a new clustering would number the OTUs, or at random."""
    keys = -table.sum() if by_abundance else np.random.default_rng(0).random(table.shape[1])
    return table.iloc[:, np.argsort(np.asarray(keys))].set_axis(sorted(table.columns), axis=1)


def top_taxa(table: pd.DataFrame, count: int) -> pd.DataFrame:
    return table[shares(table).mean().nlargest(count).index]


def _filled_at_random(table: pd.DataFrame) -> pd.DataFrame:
    own = shares(table)
    noise = np.random.default_rng(0).uniform(0.1, 1, table.shape)
    return own.where(own > 0, noise * own[own > 0].min(axis=None))


def _clr(table: pd.DataFrame) -> pd.DataFrame:
    logs = np.log(shares(table) + 1e-6)
    return logs.sub(logs.mean(axis=1), axis=0)


SOUND: dict[str, Alteration] = {
    "as it is": lambda t: t,
    "counts": lambda t: (1e7 * shares(t)).round(),
    "percent, to 4 places": lambda t: (100 * shares(t)).round(4),
    "without all-zero taxa": lambda t: t.loc[:, t.any()],
    "eight samples": lambda t: t[:8].loc[:, t[:8].any()],
    "one patient of 1,000 reads": lambda t: one_changed(t, lambda one: reads(one, 1000)),
    "one patient overgrown": lambda t: one_changed(t, overgrown),
}
FLAWED: dict[str, Alteration] = {
    "pseudocount of 1": lambda t: t + 1,
    "pseudocount of 1e-4": lambda t: shares(t) + 1e-4,
    "pseudocount of 1e-6": lambda t: shares(shares(t) + 1e-6),
    "zeros filled at random": _filled_at_random,
    "square roots": np.sqrt,
    "square roots, rescaled": lambda t: shares(np.sqrt(t)),
    "fourth roots, rescaled": lambda t: shares(t**0.25),
    "log(CPM + 1), rescaled": lambda t: shares(np.log1p(1e6 * shares(t))),
    "log(percent + 1)": lambda t: np.log1p(100 * shares(t)),
    "CLR": _clr,
    "ranks": lambda t: t.where(t > 0).rank(axis=1).fillna(0),
    "presence": lambda t: (t > 0).astype(float),
    "top 50 taxa": lambda t: top_taxa(t, 50),
    "top 100 taxa": lambda t: top_taxa(t, 100),
    "top 200 taxa": lambda t: top_taxa(t, 200),
    "each sample's top 30": lambda t: t.where(t.rank(axis=1, ascending=False) <= 30, 0),
    "taxa of 30% of samples": lambda t: t.loc[:, (t > 0).mean() >= 0.3],
    "cut-off at 0.1%": lambda t: t.where(shares(t) >= 1e-3, 0),
    "cut-off at 0.01%": lambda t: t.where(shares(t) >= 1e-4, 0),
}
SOUND_MARKERS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "as it is": lambda x: x,
    "only the lower half": lambda x: x[x <= x.median()],
    "only the highest fifth": lambda x: x[x >= x.quantile(0.8)],
    "one at 20 times the greatest": lambda x: x.mask(x.index == x.idxmax(), 20 * x.max()),
}
FLAWED_MARKERS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "as words": lambda x: (x >= 100).map({True: "positive", False: "negative"}),
    "as 0 and 1": lambda x: (x >= 100).astype(int),
    "as its logarithm": np.log1p,
    **{f"times {by:g}": (lambda x, by=by: x * by) for by in (0.001, 0.01, 0.2, 10, 1000)},
}
