"""The notices, grouped by stage and kind, with a bounded number of examples of each."""

from collections.abc import Iterator

from foreproof.report.blocks import Block, Table, Text
from foreproof.report.formatting import format_count
from foreproof.report.stored_run import StoredRun
from foreproof.report.tables import group_rows
from foreproof.storage.workspace import STAGES

_MAX_EXAMPLE_COUNT = 4


def build_repairs_section(run: StoredRun) -> Iterator[Block]:
    rows, notice_count = [], 0
    for stage in STAGES[: STAGES.index("report")]:
        for kind, notices in group_rows(run.read_notices(stage), "kind").items():
            notice_count += len(notices)
            for index, notice in enumerate(notices[:_MAX_EXAMPLE_COUNT].to_pylist()):
                prefix = f"{notice['id']}: " if run.is_panel and notice["id"] is not None else ""
                rows.append(["" if index else kind.replace("-", " "), prefix + notice["message"]])
            if (omitted_count := len(notices) - _MAX_EXAMPLE_COUNT) > 0:
                rows.append(["", f"… and {omitted_count:,} more of this kind, in notices.csv."])
    if rows:
        caption = f"{format_count(notice_count, 'notice')} of repairs, guesses and failed fits"
        yield Table(caption, ["kind", "what happened"], rows, text_column_count=2)
    else:
        yield Text("Nothing was repaired or guessed, and no fit failed.")
