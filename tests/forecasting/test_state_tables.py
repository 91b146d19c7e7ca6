from pathlib import Path

from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

from foreproof.core.calendar import Calendar
from foreproof.forecasting.spec import ForecastSpec
from foreproof.forecasting.state_tables import migrate_forecast_spec
from foreproof.storage.workspace import Workspace

DEFAULT_SPEC = ForecastSpec(Calendar(), {})


def test_format_1_parameters_are_applied_without_the_preprocessing_steps_added_later():
    spec = migrate_forecast_spec(DEFAULT_SPEC, Workspace(Path(__file__).parents[1] / "stored" / "format_1"))
    assert (spec.imputation.repairs, spec.effects.event_noise, spec.effects.unit_root) == ((), False, False)


def test_predict_repeats_the_repairs_of_the_stored_run():
    y = generate_seasonal_series(60, noise=0.01)
    y[-5:] += 400
    result = run_pipeline(build_frame(y), "backtest=none", "models=[theta]", horizon=6)
    assert "level-shift" in set(result.notices["kind"])
    assert list(result.predict(horizon=6)["point"]) == list(result.forecast["point"])
