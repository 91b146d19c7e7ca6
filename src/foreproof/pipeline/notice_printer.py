"""Print a stage's notices, with a bounded number of lines for each kind."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from textwrap import shorten

import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.terminal import escape_control_characters
from foreproof.storage.notice_table import NoticeWriter
from foreproof.storage.parquet import read_batches
from foreproof.storage.workspace import Workspace

_MAX_LINE_LENGTH = 600


@dataclass(frozen=True)
class NoticePrinter:
    example_count: int = 3  # for each kind
    full_list_location: str | None = "data/output/notices.csv"

    def print_notices(self, workspace: Workspace, stage: str) -> None:
        for line in self.format_lines(read_batches(workspace.get_interim_path(stage, "notices"))):
            print(f"{stage}: {line}", file=sys.stderr)

    @contextmanager
    def collect_notices(self, command: str) -> Iterator[NoticeWriter]:
        """Yield a writer for notices that no stage stores, and print them if the block succeeds."""
        tables: list[pa.Table] = []
        writer = NoticeWriter(command, lambda table: tables.append(self._select_examples(table)))
        yield writer
        writer.flush()
        for line in replace(self, full_list_location=None)._format_examples(tables, writer.counts):
            print(f"{command}: {line}", file=sys.stderr)

    def format_lines(self, tables: Iterable[pa.Table]) -> Iterator[str]:
        examples, counts_by_kind = [], Counter[str]()
        for table in filter(len, tables):
            examples.append(self._select_examples(table))
            counts_by_kind.update(
                {row["values"]: row["counts"] for row in table["kind"].value_counts().to_pylist()}
            )
        return self._format_examples(examples, counts_by_kind)

    def _select_examples(self, table: pa.Table) -> pa.Table:
        """Return the rows of each kind that may be printed."""
        kinds = table["kind"]
        indices = [
            pc.indices_nonzero(pc.equal(kinds, kind))[: self.example_count + 1] for kind in kinds.unique()
        ]
        return table.take(pa.chunked_array(indices, pa.uint64()))

    def _format_examples(self, examples: list[pa.Table], counts_by_kind: Counter[str]) -> Iterator[str]:
        rows = [row for table in examples for row in table.to_pylist()]
        for kind, notice_count in counts_by_kind.items():
            # Print a single excess notice, because its summary would also take one line.
            shown_count = self.example_count if notice_count > self.example_count + 1 else notice_count
            for notice in [row for row in rows if row["kind"] == kind][:shown_count]:
                text = notice["message"] if notice["id"] is None else f"{notice['id']}: {notice['message']}"
                yield escape_control_characters(shorten(text, _MAX_LINE_LENGTH))
            if notice_count > shown_count:
                location = f": see {self.full_list_location}" if self.full_list_location else ""
                yield f"... and {notice_count - shown_count:,} more of the kind {kind}{location}."
