"""A small crossed hierarchy for tests."""

from itertools import product

import numpy as np
from synthetic_data import build_frame, generate_seasonal_series

HIERARCHY_OVERRIDES = ("dataset.attributes=[store,category]", "hierarchy.levels=[[],[store],[category]]")
AGGREGATION_OVERRIDES = (
    "+forecast.aggregations.next4={function:sum,steps:4}",
    "+forecast.aggregations.peak={function:max,period:QS}",
)
FAST_OVERRIDES = ("models=[seasonal_naive,theta]", "workers=1")


def build_store_panel(length=70):
    """Return the monthly series ax to bz. The first letter is the store, and the second the category."""
    ids = map("".join, product("ab", "xyz"))
    frame = build_frame({name: generate_seasonal_series(length, seed) for seed, name in enumerate(ids)})
    return frame.assign(store=frame["id"].str[0], category=frame["id"].str[1])


def assert_coherent(table, column, keys=("time",)):
    """Assert that each sum of `table` equals the sum of its members, for each value of `keys`."""
    bottom_rows = table[table["level"] == "bottom"]
    for level, rows in table[table["level"] != "bottom"].groupby("level"):
        group_keys = [*keys, *([] if level == "total" else level.split("/"))]
        expected = bottom_rows.groupby(group_keys)[column].sum()
        actual = rows.set_index(group_keys)[column].sort_index()
        assert actual.index.equals(expected.index)
        np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-12)
