"""The base of every analysis's result: a few tables, each with known columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, overload

if TYPE_CHECKING:
    import pandas as pd

# The tables of any results together, by name, as charts and reports take them.
AnyTables = Mapping[str, "pd.DataFrame"]


class Table:
    """Declares one table of a result, by the types of the columns that it always has.

    Args:
        more: Whether it also has columns that depend on the data, such as one for each taxon.
    """

    def __init__(self, *, more: bool = False, **columns: type) -> None:
        self.columns, self.more = columns, more

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, result: None, owner: type) -> Self: ...
    @overload
    def __get__(self, result: Tables, owner: type) -> pd.DataFrame: ...
    def __get__(self, result: Tables | None, owner: type) -> Any:
        return self if result is None else result[self.name]

    def is_in(self, tables: AnyTables) -> bool:
        return self.name in tables

    def or_empty(self, tables: AnyTables) -> pd.DataFrame:
        """This table, which has no rows if it is not among these."""
        return tables[self.name] if self.is_in(tables) else self.conformed([])

    def conformed(self, content: Any) -> pd.DataFrame:
        """A data frame, a dict of columns or a list of rows, in this table's columns and types."""
        import pandas as pd

        names = None if isinstance(content, pd.DataFrame | dict) else list(self.columns)
        table = pd.DataFrame(content if names is None else list(content), columns=names)
        if lacking := [name for name in self.columns if name not in table]:
            raise TypeError(f"The table {self.name} lacks the columns {lacking}.")
        table = table if self.more else table[list(self.columns)]
        other = {name: kind for name, kind in self.columns.items() if table[name].dtype != kind}
        return table.assign(**{name: table[name].astype(kind) for name, kind in other.items()})


class Tables(dict[str, "pd.DataFrame"]):
    """A result. Its tables are attributes, the main one first, and also entries by name.

    >>> class Depths(Tables):
    ...     depths = Table(sample_id=str, reads=int)
    >>> result = Depths(depths=[("a", 10.0)])
    >>> result.depths is result["depths"], result.depths["reads"].tolist()
    (True, [10])
    """

    def __init__(self, **tables: Any) -> None:
        declared = self.declared()
        if tables.keys() != declared.keys():
            raise TypeError(f"{type(self).__name__} holds {list(declared)}, not {list(tables)}.")
        super().__init__({name: table.conformed(tables[name]) for name, table in declared.items()})

    @classmethod
    def declared(cls) -> dict[str, Table]:
        members = {name: item for base in cls.mro()[::-1] for name, item in vars(base).items()}
        return {name: item for name, item in members.items() if isinstance(item, Table)}

    @classmethod
    def of(cls, tables: AnyTables) -> Self:
        """This result, from a mapping that may hold the tables of other results too."""
        result = cls.__new__(cls)
        result.update({name: tables[name] for name in cls.declared() if name in tables})
        return result

    @classmethod
    def empty(cls) -> Self:
        """The result of an analysis that has nothing to work on."""
        return cls(**{name: [] for name in cls.declared()})

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        """One result with the rows of all of these."""
        import pandas as pd

        tables = {name: [part[name] for part in parts] for name in cls.declared()}
        return cls(**{n: pd.concat(t, ignore_index=True) if t else [] for n, t in tables.items()})

    def summary(self) -> Mapping[str, Any]:
        """The few numbers that say most, for the UI."""
        return {}
