import pytest
from synthetic_data import generate_vintages, run_pipeline

from foreproof.report.sections.revisions import build_revisions_section
from foreproof.report.stored_run import StoredRun
from foreproof.storage.workspace import Workspace


def build_blocks(frame, directory, *overrides):
    run_pipeline(frame, "models=[naive]", "backtest=none", *overrides).save(directory)
    return list(build_revisions_section(StoredRun(Workspace(directory))))


def test_the_section_gives_the_revision_at_each_age(tmp_path):
    frame = generate_vintages()
    summary, method, table = build_blocks(frame, tmp_path, "dataset.as_of=as_of")
    reports = frame[frame["time"] < frame["time"].max()].groupby(["id", "time"])["y"]
    expected = 100 * (reports.first().sum() / reports.last().sum() - 1)
    differences = [float(row[1].replace("\u2212", "-").rstrip("%")) for row in table.rows]
    assert differences[0] == pytest.approx(expected, abs=0.06)
    assert differences[1:4] == pytest.approx([-20, -10, 0], abs=1)
    assert "below the latest values" in summary.text and "in 2 series" in method.text


def test_data_without_vintages_have_no_section(tmp_path):
    frame = generate_vintages().drop_duplicates(["id", "time"])
    assert build_blocks(frame, tmp_path) == []
