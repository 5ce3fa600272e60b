"""What reports do with lineages: an OTU is given its own, and without any there are no taxa."""

import re

import pandas as pd

from microbiome_assets.cohorts.results import CheckedCohort
from microbiome_assets.reports.wording import lineages_of, taxon_label
from microbiome_assets.tables import AnyTables

# Only these columns are searched, since a sample's id can be the same as an OTU's.
_NAMING = re.compile(r"taxon|feature|source|mediator")


def with_lineages(table: pd.DataFrame, tables: AnyTables) -> pd.DataFrame:
    """Follow each column that names an OTU or a sequence variant with one of lineages.

    Args:
        tables: Any that include `lineages`.

    >>> known = pd.DataFrame({"taxon": ["Otu7"], "lineage": ["g__Blautia"]})
    >>> with_lineages(pd.DataFrame({"taxon_a": ["Otu7"], "r": [0.5]}), {"lineages": known})
      taxon_a   lineage_a    r
    0    Otu7  g__Blautia  0.5
    """
    for column in [name for name in table.columns.tolist() if _NAMING.match(str(name))]:
        name = _NAMING.sub("lineage", column, count=1)
        if name not in table and names_an_otu(table[column], tables):
            lineages, (codes, taxa) = lineages_of(tables), pd.factorize(table[column])
            own = pd.array([*(lineages.get(taxon) for taxon in taxa.tolist()), ""], "str")
            table = table.copy(deep=False)
            after = list(table.columns).index(column) + 1
            table.insert(after, name, own.fillna("").take(codes))
    return table


def names_an_otu(names: pd.Series | pd.Index, tables: AnyTables) -> bool:
    """Whether any of these is a taxon whose name does not tell what it is."""
    lineages, taxa = lineages_of(tables), names.unique().tolist()
    return any(isinstance(taxon, str) and taxon_label(taxon, lineages) != taxon for taxon in taxa)


def lacks_taxa(tables: AnyTables) -> bool:
    return CheckedCohort.lineages.is_in(tables) and CheckedCohort.of(tables).lineages.empty


def of_its_features(text: str, tables: AnyTables) -> str:
    """A fixed text on taxa, as it reads for a cohort that has only further views."""
    return text.replace("taxa", "features") if lacks_taxa(tables) else text
