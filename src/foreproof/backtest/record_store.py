"""A size-limited store of byte strings in SQLite. A missing or damaged record reads as absent."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

_PAGE_BYTES = 32_768  # SQLite writes each page with its own system call, and a record has some kilobytes
_LOCK_TIMEOUT_SECONDS = 20
_EVICTION_BATCH_SIZE = 4
_CREATE_TABLE = "CREATE TABLE IF NOT EXISTS records (key BLOB UNIQUE, checksum INTEGER, value BLOB)"


class RecordStore:
    """Processes may share it on a local disk. SQLite's locks are unreliable over a network."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self._path, self._max_bytes = path, max_bytes
        self._connection: sqlite3.Connection | None = None
        self.error_message: str | None = None  # why the store cannot be used
        with self._handle_errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = self._open_connection()
            # Records have checksums, so a power failure can lose them but not corrupt a result.
            self._connection.executescript(
                f"PRAGMA synchronous = OFF; PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = FULL;"
                + _CREATE_TABLE
            )

    def load_records(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        records = {}
        if self._connection:
            with self._handle_errors(), self._connection as connection:
                connection.execute("BEGIN")
                for key in keys:
                    row = connection.execute(
                        "SELECT checksum, value FROM records WHERE key = ?", (key,)
                    ).fetchone()
                    if row and isinstance(row[1], bytes) and row[0] == _compute_checksum(key, row[1]):
                        records[key] = row[1]
        return records

    def save_records(self, records: Mapping[bytes, bytes]) -> None:
        if self._connection and records:
            rows = [(key, _compute_checksum(key, value), value) for key, value in records.items()]
            with self._handle_errors(), self._connection as connection:
                connection.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", rows)
                self._evict_oldest_records(connection)

    def close(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.close()
        self._connection = None

    def _open_connection(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=_LOCK_TIMEOUT_SECONDS)

    def _evict_oldest_records(self, connection: sqlite3.Connection) -> None:
        size_query = "SELECT (page_count - freelist_count) * page_size FROM "
        size_query += "pragma_page_count, pragma_freelist_count, pragma_page_size"
        delete_statement = (
            "DELETE FROM records WHERE rowid IN (SELECT rowid FROM records ORDER BY rowid LIMIT ?)"
        )
        while connection.execute(size_query).fetchone()[0] > self._max_bytes:
            if not connection.execute(delete_statement, (_EVICTION_BATCH_SIZE,)).rowcount:
                break

    @contextmanager
    def _handle_errors(self) -> Iterator[None]:
        """Close the store and set `error_message`. Empty a damaged one, so that the next run can use it."""
        try:
            yield
        except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
            self.close()
            message = f"The window cache {self._path} cannot be used ({error}), so every window is computed."
            error_code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            is_damaged = error_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
            if is_damaged and not isinstance(error, OSError) and self._reset_database():
                message += " It was damaged, and has been emptied."
            self.error_message = message

    def _reset_database(self) -> bool:
        """Empty the file in place and under SQLite's lock, which is safe while other runs have it open."""
        with suppress(sqlite3.Error), closing(self._open_connection()) as connection:
            connection.setconfig(sqlite3.SQLITE_DBCONFIG_RESET_DATABASE, True)
            connection.execute("VACUUM")
            return True
        return False


def _compute_checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))
