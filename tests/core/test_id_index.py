from foreproof.core.id_index import IdIndex


def test_ids_are_found_at_their_given_index_in_any_order_and_script():
    ids = ["b", "\U0001f600", "a", "\uff21", "", "é"]
    index = IdIndex(ids)
    assert [index.find_indices([series_id])[0] for series_id in ids] == [0, 1, 2, 3, 4, 5]
    assert [index.find_index(series_id) for series_id in ids] == [0, 1, 2, 3, 4, 5]
    assert index.find_indices(["é", "c", "a", "a"]).tolist() == [5, -1, 2, 2]
    assert "a" in index and "A" not in index and "a" not in IdIndex([])
    assert not len(index.find_indices([]))
