import pytest
import yaml
from hydra import compose as hydra_compose
from hydra import initialize_config_dir
from pydantic import BaseModel

from foreproof.config.compose import compose_packaged_settings, compose_settings
from foreproof.config.params_file import EXECUTION_KEYS
from foreproof.config.schema import Config, validate_settings
from foreproof.core.dotted_keys import get_value
from foreproof.core.errors import InputError
from foreproof.core.package_paths import TEMPLATE_ROOT
from foreproof.project.params import compose_params
from foreproof.storage.workspace import Workspace

CONF_DIRECTORY = TEMPLATE_ROOT / "conf"


def iter_setting_keys(settings, prefix=""):
    """Yield each dotted key of the schema, except the keys of models and schemes."""
    for name, value in settings:
        yield from (
            iter_setting_keys(value, f"{prefix}{name}.") if isinstance(value, BaseModel) else [prefix + name]
        )


def test_every_setting_is_in_conf_so_that_no_override_requires_a_plus_prefix():
    params = compose_settings(CONF_DIRECTORY)
    for key in iter_setting_keys(validate_settings(params)):
        group, _, name = key.rpartition(".")
        assert name in (get_value(params, group) if group else params), key


def test_every_setting_that_changes_a_result_is_listed_by_a_stage_before_the_report():
    stages = yaml.safe_load((TEMPLATE_ROOT / "dvc.yaml").read_text())["stages"]
    assert set(stages.pop("report")["params"]) == set(Config.model_fields) - set(EXECUTION_KEYS)
    listed_keys = {key for stage in stages.values() for key in stage.get("params", [])} | {"forecast.tables"}
    for key in iter_setting_keys(validate_settings(compose_settings(CONF_DIRECTORY))):
        group = key.partition(".")[0]
        assert bool({key, group} & listed_keys) != (group in {*EXECUTION_KEYS, "report"}), key


def test_the_committed_params_file_equals_the_composed_settings():
    assert yaml.safe_load((TEMPLATE_ROOT / "params.yaml").read_text()) == compose_params(
        Workspace(TEMPLATE_ROOT)
    ), "Run `foreproof sync`."


@pytest.mark.parametrize(
    "path", sorted(CONF_DIRECTORY.glob("*/*.yaml")), ids=lambda path: str(path.relative_to(CONF_DIRECTORY))
)
def test_every_group_option_gives_valid_settings(path):
    group = path.parent.name
    override = f"models=[{path.stem}]" if group == "models" else f"{group}={path.stem}"
    assert validate_settings(compose_settings(CONF_DIRECTORY, [override])).build_model_specs()


def test_a_study_combines_with_other_models_and_with_no_backtest():
    study_config = validate_settings(compose_settings(CONF_DIRECTORY, ["study=gold"]))
    ets_config = validate_settings(compose_settings(CONF_DIRECTORY, ["study=gold", "models=[ets]"]))
    no_backtest_config = validate_settings(compose_settings(CONF_DIRECTORY, ["study=gold", "backtest=none"]))
    assert list(study_config.backtest.schemes) == [
        "holdout",
        "sliding",
        "expanding",
        "sliding_best",
        "expanding_best",
        "rolling",
    ]
    assert ets_config.models == compose_settings(CONF_DIRECTORY, ["models=[ets]"])["models"]
    assert (ets_config.backtest, ets_config.dataset) == (study_config.backtest, study_config.dataset)
    assert no_backtest_config.backtest.schemes == {}
    assert (no_backtest_config.models, no_backtest_config.transform.scale) == (study_config.models, "log")


def test_overrides_add_keys_to_a_model_and_a_scheme():
    overrides = ["+models.arima.transform.scale=log", "+backtest.schemes.last={kind:holdout,train:0.9}"]
    config = validate_settings(compose_settings(CONF_DIRECTORY, overrides))
    assert config.build_model_specs()["arima"].transform.scale == "log"
    assert list(config.backtest.schemes) == ["expanding", "last"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("forecast.horizn=3", "Did you mean forecast.horizon?"),
        ("models.arima.transform.scale=log", r"write \+models.arima.transform.scale"),
        ("horizon=3", "Did you mean forecast.horizon?"),
        ("+typo=1", "typo is not a setting"),
        ("models=[arma]", "models has no option arma. Choose from arima"),
        ("study=silver", "Choose from gold, italy, singapore"),
        ("dataset.target=CO(GT)", "quote a value"),
        ("report.unit=€", "report.unit='€'"),
        ("dataset.target=a b,c", "quote"),
        ("forecast.levels=80,95", "quote"),
        ("horizon", "KEY=VALUE"),
        ("dataset.target=???", "dataset.target"),
        ("dataset.target=${nowhere}", "nowhere"),
        ("forecast.horizon=0", "forecast.horizon=0"),
    ],
)
def test_an_invalid_override_is_rejected_in_one_line(override, message):
    with pytest.raises(InputError, match=message) as error:
        validate_settings(compose_settings(CONF_DIRECTORY, [override]))
    assert "\n" not in str(error.value)


def test_a_callers_hydra_instance_still_composes(tmp_path):
    (tmp_path / "application.yaml").write_text("answer: 42")
    with initialize_config_dir(str(tmp_path), version_base=None):
        assert compose_settings(CONF_DIRECTORY, ["workers=3"])["workers"] == 3
        assert hydra_compose("application").answer == 42


def test_values_set_on_one_composition_do_not_affect_the_next():
    assert compose_packaged_settings([], {"dataset.target": "${a} (b)"})["dataset"]["target"] == "${a} (b)"
    assert compose_packaged_settings([], {})["dataset"]["target"] is None
