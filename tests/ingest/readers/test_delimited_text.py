import bz2
import gzip
import lzma
import zipfile

import clevercsv
import pytest
from ingest.helpers import get_ids, get_messages, get_values, ingest_text, run_ingest

PLAIN_CSV = "date,sales\n2024-01-01,1.5\n2024-01-02,2\n2024-01-03,3\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_common_encodings_and_delimiters_give_the_same_table(tmp_path, encoding, delimiter):
    path = tmp_path / "data.csv"
    path.write_bytes(PLAIN_CSV.replace("sales", "Zürich").replace(",", delimiter).encode(encoding))
    assert (get_ids(run_ingest(path)), get_values(run_ingest(path))) == (["Zürich"], [1.5, 2, 3])


@pytest.mark.parametrize(
    ("name", "encoding"), [("Année", "cp1252"), ("Продажи", "cp1251"), ("売上高", "cp932")]
)
def test_one_word_in_a_windows_encoding_is_read_with_a_notice(tmp_path, name, encoding):
    path = tmp_path / "data.csv"
    path.write_bytes(PLAIN_CSV.replace("sales", name).encode(encoding))
    assert get_ids(run_ingest(path)) == [name]
    assert encoding in get_messages(run_ingest(path), "encoding")


def test_an_unclosed_quote_gets_a_notice(tmp_path):
    text = 'date,y,note\n2024-01-01,1,a\n2024-01-02,2,"b\n2024-01-03,3,c\n'
    assert "row 3" in get_messages(ingest_text(tmp_path, text), "line_breaks")


def test_compressed_files_give_the_same_table(tmp_path):
    for suffix, module in (("gz", gzip), ("bz2", bz2), ("xz", lzma)):
        (tmp_path / f"data.csv.{suffix}").write_bytes(module.compress(PLAIN_CSV.encode()))
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("about.txt", "Sales")
        archive.writestr("data.csv", PLAIN_CSV)
    assert [get_values(run_ingest(path)) for path in tmp_path.iterdir()] == [[1.5, 2, 3]] * 4


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("shop", ["Bern", "Zürich", "Москва", "東京"])
def test_utf16_without_a_byte_order_mark_is_read(tmp_path, encoding, shop):
    lines = [f"{name},2024-01-{day:02},{day}" for name in ("Aarau", shop) for day in range(1, 21)]
    path = tmp_path / "data.csv"
    path.write_bytes("\r\n".join(["shop,date,y", *lines]).encode(encoding))
    result = run_ingest(path)
    assert (get_ids(result), get_values(result, shop)) == (["Aarau", shop], list(range(1, 21)))


@pytest.mark.parametrize("cell", ["7" * 40_000, "a" * 40_000 + "@"], ids=["digits", "letters"])
def test_a_long_cell_is_truncated_for_delimiter_detection_and_read_as_missing(tmp_path, monkeypatch, cell):
    """clevercsv takes quadratic time in the length of a cell."""
    sample_lengths, detect_dialect = [], clevercsv.Detector.detect

    def record_sample_length(detector, sample, **options):
        sample_lengths.append(len(sample))
        return detect_dialect(detector, sample, **options)

    monkeypatch.setattr(clevercsv.Detector, "detect", record_sample_length)
    result = ingest_text(tmp_path, f"date;y\n2024-01-01;1\n2024-01-02;{cell}\n2024-01-03;3\n")
    assert get_values(result) == [1, None, 3]
    assert max(sample_lengths) < 200
