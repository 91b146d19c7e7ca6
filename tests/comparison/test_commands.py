"""`foreproof compare` on two run directories with specified errors."""

import json

import numpy as np
import pytest
import typer
from comparison.stored_runs import generate_errors, write_run
from markdown_it import MarkdownIt

from foreproof.comparison import row_join
from foreproof.comparison.commands import compare
from foreproof.core.errors import InputError


@pytest.fixture
def write_named_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, errors, **options: write_run(tmp_path / name, {"model": errors}, **options)


@pytest.fixture
def compare_as_json(capsys):
    def run_comparison(base="a", other="b", **options):
        compare(base, other, json=True, **options)
        return json.loads(capsys.readouterr().out)

    return run_comparison


def test_smaller_larger_and_equal_errors_give_the_three_verdicts(write_named_run, compare_as_json):
    base_errors, other_errors = 2 * generate_errors(0), generate_errors(1)
    write_named_run("a", base_errors)
    write_named_run("b", other_errors)
    write_named_run("c", generate_errors(2))
    result = compare_as_json()
    assert (result["verdict"], result["metric"], result["notes"]) == ("better", "mae", [])
    assert result["change"] == pytest.approx(abs(other_errors).mean() / abs(base_errors).mean() - 1)
    assert result["interval"]["low"] < result["change"] < result["interval"]["high"] < 0
    assert compare_as_json("b", "a")["verdict"] == "worse"
    assert compare_as_json("b", "a")["p_value"] == pytest.approx(result["p_value"])
    assert compare_as_json("b", "c")["verdict"] == "no clear difference"


def test_only_a_significant_regression_beyond_the_tolerance_exits_1(write_named_run):
    write_named_run("a", generate_errors(0))
    write_named_run("b", 1.05 * generate_errors(0))
    compare("a", "b")
    compare("b", "a", fail_if_worse=True)
    compare("a", "b", fail_if_worse=True, tolerance=0.06)
    with pytest.raises(typer.Exit) as exception_info:
        compare("a", "b", fail_if_worse=True, tolerance=0.04)
    assert exception_info.value.exit_code == 1


def test_series_order_batch_size_and_chunk_size_do_not_change_the_result(
    write_named_run, compare_as_json, monkeypatch
):
    write_named_run("a", generate_errors(0, 20), batch_size=20)
    write_named_run("b", generate_errors(1, 20), batch_size=20)
    expected = compare_as_json()
    write_named_run("a", generate_errors(0, 20), batch_size=3)
    write_named_run(
        "b", generate_errors(1, 20), batch_size=7, series_order=np.random.default_rng(0).permutation(20)
    )
    monkeypatch.setattr(row_join, "CHUNK_ROW_COUNT", 400)
    actual = compare_as_json()
    for key in ("loss", "p_value", "rows", "series", "improved"):
        assert actual[key] == pytest.approx(expected[key])


def test_when_series_windows_and_steps_differ_only_common_rows_are_scored(write_named_run, compare_as_json):
    base_errors, other_errors = generate_errors(0, 4), generate_errors(1, 3, horizon=3)
    write_named_run("a", base_errors)
    write_named_run("b", other_errors, first_cutoff=8)
    result = compare_as_json(metric="mae")
    assert result["rows"] == {"base": 384, "other": 216, "common": 198}
    assert result["loss"] == pytest.approx(
        {"base": abs(base_errors[:3, 2:, :3]).mean(), "other": abs(other_errors[:, :-2]).mean()}
    )
    assert "The test rows differ" in result["notes"][0]


def test_mase_divides_each_window_by_its_own_scale(write_named_run, compare_as_json):
    base_errors, other_errors = generate_errors(0, 4), generate_errors(1, 4)
    scales = np.random.default_rng(2).uniform(1, 9, (4, 24))
    write_named_run("a", base_errors, scales=scales)
    write_named_run("b", other_errors, scales=scales)
    assert compare_as_json()["loss"] == pytest.approx(
        {"base": abs(base_errors).mean(), "other": abs(other_errors).mean()}
    )


@pytest.mark.parametrize(
    ("run_options", "command_options", "message"),
    [
        ({"first_cutoff": 1}, {}, "no test rows in common"),
        ({"y_offset": 0.001}, {}, "different actual values: s0 at 1 is 1 in one and 1.001"),
        ({}, {"model": "ets"}, "a has no model ets. It has model"),
        ({}, {"scheme": "sliding"}, "sliding is not in both runs: a has expanding"),
        ({}, {"metric": "bias"}, "--metric must be one of mae"),
        ({}, {"metric": "msis_95"}, "msis_80"),
        ({}, {"md": True}, "one of --md and --json"),
    ],
)
def test_incomparable_runs_raise_an_error_that_names_the_cause(
    write_named_run, compare_as_json, run_options, command_options, message
):
    write_named_run("a", generate_errors(0))
    write_named_run("b", generate_errors(1), **run_options)
    with pytest.raises(InputError, match=message):
        compare_as_json(**command_options)


def test_an_unknown_run_raises_an_error_that_names_it(write_named_run):
    write_named_run("a", generate_errors(0))
    with pytest.raises(InputError, match="nowhere is not a run directory"):
        compare("a", "nowhere")


def test_a_large_series_has_equal_weight_by_default_and_is_named_when_it_dominates(
    write_named_run, compare_as_json
):
    base_errors, scales = generate_errors(0, 8), np.array([1e6] + [1] * 7)
    write_named_run("a", base_errors, scales=scales)
    write_named_run("b", base_errors * np.array([1.5] + [0.5] * 7)[:, None, None], scales=scales)
    mase_result, mae_result = compare_as_json(), compare_as_json(metric="mae")
    assert [mase_result[key] for key in ("metric", "verdict", "improved", "notes")] == [
        "mase",
        "better",
        7,
        [],
    ]
    assert mae_result["verdict"] == "worse" and mae_result["notes"][0].startswith("One series, s0, has 100%")


def test_too_few_windows_pass_with_a_note_on_the_required_count(write_named_run, compare_as_json):
    write_named_run("a", generate_errors(0, window_count=3))
    write_named_run("b", 9 * generate_errors(1, window_count=3))
    result = compare_as_json(fail_if_worse=True)
    assert [result[key] for key in ("verdict", "enough_windows", "p_value")] == [
        "no clear difference",
        False,
        None,
    ]
    assert result["notes"][0].startswith("Too few windows to tell. 12 windows")


def test_the_interval_score_is_the_width_plus_the_penalty_for_values_outside(
    write_named_run, compare_as_json
):
    write_named_run("a", 0 * generate_errors(0))
    write_named_run("b", 0 * generate_errors(0) + 2)
    assert compare_as_json(metric="interval_score_80")["loss"] == pytest.approx({"base": 2, "other": 12})


def test_only_settings_that_affect_results_are_listed(write_named_run, compare_as_json):
    errors = generate_errors(0)
    write_named_run(
        "a", errors, params={"models": {"ets": {"damped": True}, "arima": {"p": 1}}, "workers": 1}
    )
    write_named_run("b", errors, params={"models": {"ets": {"damped": False}}, "workers": 2})
    result = compare_as_json()
    assert result["notes"] == ["The MAE is identical at every cutoff."]
    assert result["settings"] == {
        "models.ets.damped": {"base": True, "other": False},
        "models.arima": {"base": "present", "other": "absent"},
    }


def test_markup_in_a_setting_is_escaped_in_markdown(write_named_run, capsys):
    text = "<script> a|b *c* _d_ `e` [f](g) \\"
    write_named_run("a", generate_errors(0), params={"dataset": {"target": "y"}})
    write_named_run("b", generate_errors(0), params={"dataset": {"target": text}})
    compare("a", "b", md=True)
    html = MarkdownIt().enable("table").render(capsys.readouterr().out)
    assert "<td>&lt;script&gt; a|b *c* _d_ `e` [f](g) \\</td>" in html
