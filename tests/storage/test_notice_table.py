from foreproof.core.notices import Notice
from foreproof.storage import notice_table
from foreproof.storage.parquet import read_batches
from foreproof.storage.workspace import Workspace


def test_notices_are_written_in_bounded_row_groups_with_a_panel_notice_once(tmp_path, monkeypatch):
    monkeypatch.setattr(notice_table, "_ROW_GROUP_SIZE", 2)
    workspace = Workspace(tmp_path)
    with notice_table.open_notice_writer(workspace, "impute") as notices:
        for series_id in "abcd":
            notices.add_notices([Notice("short", "Too short.", series_id), Notice("scale", "Log scale.")])
    batches = read_batches(workspace.get_interim_path("impute", "notices"))
    assert [batch["id"].to_pylist() for batch in batches] == [["a", None], ["b", "c"], ["d"]]
    assert notices.counts == {"short": 4, "scale": 1} and notices.first_by_kind["short"].id == "a"
