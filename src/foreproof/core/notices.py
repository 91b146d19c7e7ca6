"""Notices: the record of each inference, repair and failed fit."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

NOTICE_SCHEMA = pa.schema([(name, pa.string()) for name in ("stage", "kind", "id", "model", "message")])


@dataclass(frozen=True)
class Notice:
    """`kind` is a slug that identifies the category. `id` is None if the notice applies to all series."""

    kind: str
    message: str
    id: str | None = None
    model: str | None = None


def build_notices_table(stage: str, notices: Iterable[Notice]) -> pa.Table:
    return pa.Table.from_pylist([{"stage": stage, **vars(notice)} for notice in notices], NOTICE_SCHEMA)
