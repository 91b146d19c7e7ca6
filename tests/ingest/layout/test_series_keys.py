import pandas as pd
import pytest
from ingest.helpers import build_long_frame, get_ids, get_messages, ingest_text, run_ingest

from foreproof.core.errors import InputError


def test_variants_of_an_id_are_merged_unless_they_share_a_time(tmp_path):
    text = "shop,date,y\nNorth,2024-01-01,1\nnorth.,2024-01-02,2\nNorth,2024-01-03,3\n"
    assert get_ids(ingest_text(tmp_path, text, id="shop")) == ["North"]
    assert get_ids(ingest_text(tmp_path, text + "north.,2024-01-03,4\n", id="shop")) == ["North", "north."]


DAYS = pd.date_range("2024-01-01", periods=3)
SALES = build_long_frame(DAYS, {"S": [1.0, 2, 4], "N": [7.0, 5, 9]}).assign(
    item="tea", group=["x", None, "x", None, None, None]
)


def test_id_columns_and_attributes_are_kept_for_each_series():
    result = run_ingest(SALES, id=["shop", "item"], attributes="group")
    assert (result.panel.id_columns, result.panel.attributes) == (("shop", "item"), ("group",))
    assert result.keys.to_pylist() == [
        {"id": "N / tea", "shop": "N", "item": "tea", "group": None},
        {"id": "S / tea", "shop": "S", "item": "tea", "group": "x"},
    ]


def test_a_single_id_column_is_not_repeated_as_a_key():
    assert run_ingest(SALES, id="shop").keys.to_pydict() == {"id": ["N", "S"]}


def test_a_wide_table_has_attributes(tmp_path):
    result = ingest_text(tmp_path, "item,group,2020,2021,2022\na,x,1,2,3\nb,y,4,5,6\n", attributes="group")
    assert result.keys.to_pydict() == {"id": ["a", "b"], "group": ["x", "y"]}


def test_an_attribute_that_varies_within_a_series_is_rejected():
    with pytest.raises(
        InputError, match="'group' is not constant within the series 'S'.*'x' in row 1 and 'z' in row 3"
    ):
        run_ingest(SALES.assign(group=list("xxzyyy")), id="shop", attributes="group")


@pytest.mark.parametrize("name", ["id", "model", "level", "lo_80", "q_type"])
def test_a_key_column_with_a_reserved_name_gets_a_prefix(name):
    result = run_ingest(SALES.rename(columns={"item": name}), id=["shop", name])
    assert result.keys.column_names == ["id", "shop", f"key_{name}"]
    assert f"key_{name}" in get_messages(result, "renamed_key")


def test_labels_that_differ_only_in_their_blank_column_are_different_series():
    frame = SALES.assign(shop=["a"] * 3 + [""] * 3, item=[""] * 3 + ["a"] * 3)
    assert get_ids(run_ingest(frame, id=["shop", "item"])) == ["(blank) / a", "a / (blank)"]


def test_labels_that_join_to_the_same_id_are_rejected():
    frame = SALES.assign(shop=["a / b"] * 3 + ["a"] * 3, item=["c"] * 3 + ["b / c"] * 3)
    with pytest.raises(InputError, match="same id, 'a / b / c'"):
        run_ingest(frame, id=["shop", "item"])
