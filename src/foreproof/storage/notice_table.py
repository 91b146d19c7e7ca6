"""Stream a stage's notices to its Parquet table."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa

from foreproof.core.notices import NOTICE_SCHEMA, Notice, build_notices_table
from foreproof.storage.parquet import open_batch_writer
from foreproof.storage.workspace import Workspace

_ROW_GROUP_SIZE = 20_000


class NoticeWriter:
    """Drops repeats: within one call, and across calls for a notice about the whole panel."""

    def __init__(self, stage: str, write_batch: Callable[[pa.Table], None]) -> None:
        self.counts = Counter[str]()  # by kind
        self.first_by_kind: dict[str, Notice] = {}
        self._stage, self._write_batch = stage, write_batch
        self._pending_notices, self._panel_notices = list[Notice](), set[Notice]()

    def add_notices(self, notices: Iterable[Notice]) -> None:
        for notice in dict.fromkeys(notices):
            if notice.id is None:
                if notice in self._panel_notices:
                    continue
                self._panel_notices.add(notice)
            self.counts[notice.kind] += 1
            self.first_by_kind.setdefault(notice.kind, notice)
            self._pending_notices.append(notice)
            if len(self._pending_notices) == _ROW_GROUP_SIZE:
                self.flush()

    def flush(self) -> None:
        self._write_batch(build_notices_table(self._stage, self._pending_notices))
        self._pending_notices.clear()


@contextmanager
def open_notice_writer(workspace: Workspace, stage: str) -> Iterator[NoticeWriter]:
    with open_batch_writer(workspace.get_interim_path(stage, "notices"), NOTICE_SCHEMA) as write_batch:
        writer = NoticeWriter(stage, write_batch)
        yield writer
        writer.flush()
