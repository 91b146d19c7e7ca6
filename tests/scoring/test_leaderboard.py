import re

import numpy as np
import pytest
from comparison.stored_runs import generate_errors, write_run
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

from foreproof.report.leaderboard_text import format_leaderboards
from foreproof.scoring.stored_leaderboard import build_leaderboards
from foreproof.storage.workspace import Workspace


def build_leaderboard(directory, errors, **options):
    """Return the leaderboard, and its rows by model."""
    (leaderboard,) = build_leaderboards(write_run(directory, errors, **options))
    return leaderboard, {row.model: row for row in leaderboard.rows}


def generate_model_errors(standard_deviations, *shape):
    return {
        model: standard_deviation * generate_errors(seed, *shape)
        for seed, (model, standard_deviation) in enumerate(standard_deviations.items())
    }


def test_models_are_ranked_and_tested_against_naive_and_the_best(tmp_path):
    errors = generate_model_errors({"naive": 2, "worst": 5, "best_a": 1, "best_b": 1, "like_naive": 2}, 5)
    leaderboard, rows = build_leaderboard(
        tmp_path, errors, scales=np.random.default_rng(0).uniform(1, 9, (5, 24))
    )
    assert {row.model for row in leaderboard.rows[:2]} == {"best_a", "best_b"}
    assert [row.against_best for row in leaderboard.rows] == [None, "unclear", "worse", "worse", "worse"]
    assert {model: row.against_naive for model, row in rows.items()} == {
        "best_a": "better",
        "best_b": "better",
        "like_naive": "unclear",
        "naive": None,
        "worst": "worse",
    }
    assert rows["best_a"].skill == pytest.approx(
        1 - abs(errors["best_a"]).mean() / abs(errors["naive"]).mean()
    )
    assert (leaderboard.window_count, leaderboard.metric, rows["best_a"].series_count) == (120, "mase", 5)
    assert "Cannot be told from naive: like_naive. Clearly worse than naive: worst." in leaderboard.note


def test_among_equal_models_at_most_7_percent_of_leaderboards_have_a_false_positive(tmp_path):
    false_positive_count = 0
    for trial in range(100):
        errors = {model: generate_errors([trial, seed]) for seed, model in enumerate(["naive", *"abcde"])}
        leaderboard, _ = build_leaderboard(tmp_path, errors)
        results = {result for row in leaderboard.rows for result in (row.against_naive, row.against_best)}
        false_positive_count += bool(results & {"better", "worse"})
    assert false_positive_count <= 7


def test_a_third_of_the_naive_error_is_significant_among_ten_models_with_heteroscedastic_windows(tmp_path):
    standard_deviations = {"naive": 3, "accurate": 1} | dict.fromkeys("abcdefgh", 3)
    window_scales = np.random.default_rng(0).lognormal(0, 1.3, (13, 1))
    errors = {
        model: values * window_scales
        for model, values in generate_model_errors(standard_deviations, 5, 13).items()
    }
    assert build_leaderboard(tmp_path, errors)[1]["accurate"].against_naive == "better"


def test_a_model_that_forecasts_only_one_low_error_series_does_not_rank_first(tmp_path):
    errors = generate_model_errors({"naive": 2, "complete": 1, "partial": 0.1}, 6)
    errors["partial"][1:] = np.nan
    leaderboard, rows = build_leaderboard(tmp_path, errors)
    assert [row.model for row in leaderboard.rows] == ["complete", "partial", "naive"]
    expected_skill = 1 - abs(errors["partial"][0]).mean() / abs(errors["naive"][0]).mean()
    assert (rows["partial"].skill, rows["partial"].series_count) == (pytest.approx(expected_skill), 1)
    assert "no forecast from partial" in leaderboard.note


def test_one_large_series_does_not_determine_the_ranking(tmp_path):
    errors = generate_model_errors({"naive": 1, "model": 0.5}, 6)
    errors["model"][0] *= 3
    leaderboard, _ = build_leaderboard(tmp_path, errors, scales=np.array([1e6, 1, 1, 1, 1, 1]))
    assert leaderboard.rows[0].model == "model"


def test_with_too_few_windows_nothing_is_significant_and_the_note_gives_the_required_count(tmp_path):
    leaderboard, rows = build_leaderboard(tmp_path, generate_model_errors({"naive": 9, "accurate": 1}, 1, 3))
    assert rows["accurate"].against_naive == rows["naive"].against_best == "few windows"
    assert "Too few windows" in leaderboard.note and "backtest.schemes.expanding.count=12" in leaderboard.note


@pytest.mark.parametrize("length", [40, 60, 130])
def test_the_overrides_in_the_note_on_too_few_windows_give_enough_windows(tmp_path, length):
    frame, models = build_frame(generate_seasonal_series(length)), "models=[naive,theta]"
    (holdout_leaderboard,) = build_leaderboards(
        Workspace(run_pipeline(frame, models, "backtest=holdout").save(tmp_path / "before"))
    )
    overrides, horizon_count = (
        re.findall(r"\S+=\S+", holdout_leaderboard.note),
        int(re.search(r"fits (\d+) times", holdout_leaderboard.note)[1]),
    )
    result = run_pipeline(frame, models, *overrides, horizon=(length - max(length // 3, 24)) // horizon_count)
    (expanding_leaderboard,) = build_leaderboards(Workspace(result.save(tmp_path / "after")))
    assert "Too few" in holdout_leaderboard.note and "Too few" not in expanding_leaderboard.note


def test_with_three_windows_of_a_large_panel_only_a_large_gain_is_significant(tmp_path):
    errors = generate_model_errors({"naive": 3, "accurate": 1, "like_naive": 3}, 200, 3)
    _, rows = build_leaderboard(tmp_path, errors, batch_size=100)
    assert (rows["accurate"].against_naive, rows["like_naive"].against_naive) == ("better", "few windows")


def test_when_naive_is_exact_it_ranks_first_and_skill_is_undefined(tmp_path):
    leaderboard, rows = build_leaderboard(tmp_path, generate_model_errors({"other": 1, "naive": 0}))
    assert leaderboard.rows[0].model == "naive" and rows["other"].skill is None


def test_the_text_has_a_line_for_each_model(tmp_path):
    workspace = write_run(tmp_path, {"naive": 2 * generate_errors(0), "accurate": generate_errors(0)})
    title, _, first_row, second_row, note = format_leaderboards(workspace).splitlines()
    assert title == "Backtest expanding: 24 windows, ranked by MASE"
    assert first_row.split()[-3:] == ["+50.0%", "better", "best"] and second_row.split()[-1] == "worse"
    assert note == "Clearly better than naive: accurate."
