from datetime import date

import numpy as np
import pytest

from foreproof import InputError
from foreproof.config.compose import compose_packaged_settings
from foreproof.config.keywords import compose_keyword_settings
from foreproof.models.naive import Drift, SeasonalNaive


def compose_keywords(models=None, settings=None):
    return compose_keyword_settings([], models, settings or {}, {})


@pytest.mark.parametrize(
    ("keywords", "overrides"),
    [
        ({"models": ["ets", "arima"]}, ["models=[ets,arima]"]),
        ({"models": "ets"}, ["models=[ets]"]),
        ({"settings": {"models": ("ets",), "backtest": "none"}}, ["models=[ets]", "backtest=none"]),
        ({"settings": {"forecast": {"horizon": np.int64(3)}}}, ["forecast.horizon=3"]),
        ({"settings": {"forecast.levels": np.array([50, 90])}}, ["forecast.levels=[50,90]"]),
        ({"settings": {"dataset.end": date(2020, 1, 2)}}, ["dataset.end=2020-01-02"]),
        ({"settings": {"models.arima.transform.scale": "log"}}, ["+models.arima.transform.scale=log"]),
        ({"settings": {"dataset.target": "CO(GT), ${x}"}}, [r"dataset.target='CO(GT), \${x}'"]),
    ],
)
def test_keywords_give_the_same_settings_as_the_hydra_overrides(keywords, overrides):
    assert compose_keywords(**keywords) == compose_packaged_settings(overrides, {})


def test_model_instances_and_classes_become_entries_with_their_fields():
    weekly_entry = {"_target_": "foreproof.models.naive.SeasonalNaive", "period": 7}
    assert compose_keywords({"weekly": SeasonalNaive(period=7)})["models"] == {"weekly": weekly_entry}
    models = compose_keywords(["ets", SeasonalNaive(period=7), Drift])["models"]
    assert list(models) == ["ets", "seasonal_naive", "drift"] and models["seasonal_naive"] == weekly_entry


def test_a_model_or_value_that_cannot_be_stored_is_rejected():
    class LocalModel(Drift):
        pass

    for keywords, message in (
        ({"models": [LocalModel()]}, "top level"),
        ({"models": [Drift(), Drift()]}, "two entries named drift"),
        ({"models": [3]}, "not a Model"),
        ({"settings": {"forecast.horizon": object()}}, "forecast.horizon: cannot store"),
        ({"settings": ["forecast.horizon=3"]}, "must be a dictionary"),
    ):
        with pytest.raises(InputError, match=message):
            compose_keywords(**keywords)
