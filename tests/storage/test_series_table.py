import numpy as np
import pandas as pd

from foreproof.config.compose import compose_packaged_settings
from foreproof.config.schema import validate_settings
from foreproof.pipeline import ingest
from foreproof.storage.series_table import BATCH_SERIES, iter_series_batches
from foreproof.storage.workspace import Workspace


def test_each_series_of_each_batch_gets_its_keys(tmp_path):
    items = [f"{index:03}" for index in range(BATCH_SERIES + 5)]
    frame = pd.DataFrame(
        {"item": np.repeat(items, 2), "year": [2020, 2021] * len(items), "shop": "N", "y": 1.0}
    )
    frame["group"] = "g" + frame["item"]
    overrides = ["dataset.id=[shop,item]", "dataset.attributes=[group]"]
    ingest.run(validate_settings(compose_packaged_settings(overrides, {})), Workspace(tmp_path), frame)
    batches = list(iter_series_batches(Workspace(tmp_path)))
    assert [len(batch) for batch in batches] == [BATCH_SERIES, 5]
    assert [series.keys for batch in batches for series in batch] == [
        {"shop": "N", "item": item, "group": f"g{item}"} for item in items
    ]
