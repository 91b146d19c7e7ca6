import numpy as np

from foreproof.execution.stored_values import FileValue


def test_a_stored_value_keeps_only_raw_array_bytes_on_disk_and_is_deleted_when_read(tmp_path):
    matrix = np.arange(6000.0).reshape(30, 200)
    value = {
        "strided": matrix[:, ::2],
        "empty": matrix[:0],
        "records": np.ones(3, [("a", int), ("b", float)]),
    }
    stored_value = FileValue.write_value(tmp_path, value)
    assert stored_value.path.read_bytes() == b"".join(array.tobytes() for array in value.values())
    assert len(stored_value.spilled_value.structure) < 1000
    for name, array in stored_value.pop_value().items():
        np.testing.assert_array_equal(array, value[name])
        assert array.flags.writeable
    assert not list(tmp_path.iterdir())
