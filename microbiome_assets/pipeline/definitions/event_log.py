"""Dagster's own SQLite event log, without a new database engine for each query."""

from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, Self

# Private by its name, but it is the one that Dagster's manual gives for `dagster.yaml`.
from dagster._core.storage.event_log import SqliteEventLogStorage
from sqlalchemy import Connection, Engine, NullPool, create_engine, inspect

_INDEX = "index"
_WAIT = {"timeout": 60}


class EventLog(SqliteEventLogStorage):
    """An engine remembers the statements that it has compiled, which is most of a query's time."""

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._index: Engine | None = None
        self._run_engine = lru_cache(8)(self._new_run_engine)
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        """`base_dir` is Dagster's home."""
        return cls(f"{config_value['base_dir']}/history/runs", inst_data)

    def index_connection(self) -> AbstractContextManager[Connection]:
        if self._index is None:
            with super().index_connection():
                url = self.conn_string_for_shard(_INDEX)
                self._index = create_engine(url, connect_args=_WAIT, max_overflow=-1)
        return self._index.begin()

    def run_connection(self, run_id: str | None = None) -> AbstractContextManager[Connection]:
        return self._run_engine(run_id).begin()

    def has_table(self, table_name: str) -> bool:
        with self.index_connection() as connection:
            return inspect(connection).has_table(table_name)

    def wipe(self) -> None:
        self._run_engine.cache_clear()
        super().wipe()

    def dispose(self) -> None:
        super().dispose()
        if self._index is not None:
            self._index.dispose()

    def _new_run_engine(self, run_id: str) -> Engine:
        # Dagster makes a file's tables when it first connects.
        with super().run_connection(run_id):
            # The UI follows a run by its file, which changes only when a connection closes.
            url = self.conn_string_for_shard(run_id)
            return create_engine(url, connect_args=_WAIT, poolclass=NullPool)
