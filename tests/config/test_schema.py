import re
import sys

import numpy as np
import pytest
from cli_helpers import USER_MODEL_OVERRIDES, write_user_model
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

from foreproof import InputError
from foreproof.config.compose import compose_packaged_settings
from foreproof.config.schema import validate_settings


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("forecast.levels=90", "forecast.levels=90: expected a list, such as [90]"),
        ("forecast.levels=[]", "forecast.levels cannot be empty"),
        ("forecast.levels=[0.8]", "forecast.levels=0.8: Input should be greater than or equal to 1"),
        ("forecast.levels=[99.99999999]", "less than or equal to 99.9999"),
        ("forecast.metric=msis_9.5.1", "is not a metric"),
        ("+forecast.a-b=1", "forecast.a-b is not a setting"),
        ("++models.theta.transform=log", "set its keys as models.theta.transform.KEY=VALUE"),
        ("+models.theta.transform.scale=cube", "models.theta.transform.scale=cube"),
        ("+models.theta.optional=perhaps", "models.theta.optional=perhaps"),
        ("models.seasonal_naive.period=-3", "models.seasonal_naive.period=-3"),
        ("models.harmonic_arma.periods=[0]", "models.harmonic_arma.periods=0"),
        ("transform.power=0.3", "transform.power requires transform.scale=boxcox"),
        ("transform.power=nan", "finite number"),
        ("impute.ignore=[2020-01-01]", "impute.ignore needs dates"),
    ],
)
def test_an_invalid_value_is_rejected_once_under_its_own_key(override, message):
    with pytest.raises(InputError, match=re.escape(message)) as error:
        run_pipeline(build_frame(generate_seasonal_series(30)).assign(time=np.arange(30)), override)
    assert ";" not in str(error.value)


def test_validation_imports_a_model_from_the_working_directory_and_leaves_sys_path_unchanged(
    tmp_path, monkeypatch
):
    write_user_model(tmp_path, "1.0")
    monkeypatch.chdir(tmp_path)
    original_path = list(sys.path)
    validate_settings(compose_packaged_settings(USER_MODEL_OVERRIDES, {}))
    assert sys.modules["mine"].__file__ == str(tmp_path / "mine.py")
    assert sys.path == original_path
