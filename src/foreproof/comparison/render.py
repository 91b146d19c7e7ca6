"""Format a comparison as plain text, Markdown or JSON."""

import json
from collections.abc import Iterator
from typing import Any

from foreproof.comparison.forecast_difference import ForecastDifference
from foreproof.comparison.markdown import escape_markdown, format_markdown_table
from foreproof.comparison.verdict import Comparison, get_verdict
from foreproof.core.model_names import CHOSEN
from foreproof.report.formatting import format_count

NO_CHANGED_SETTINGS = "No setting differs."


def format_text(comparison: Comparison) -> str:
    settings = [
        f"  {key}: {base_value} -> {other_value}"
        for key, base_value, other_value in _list_changed_settings(comparison)
    ]
    heading = "Settings that differ:" if settings else NO_CHANGED_SETTINGS
    title = f"{comparison.other_name} against {comparison.base_name}: {comparison.verdict}"
    return "\n".join([title, *_describe_results(comparison), *comparison.notes, heading, *settings])


def format_markdown(comparison: Comparison) -> str:
    header = ("setting", comparison.base_name, comparison.other_name)
    rows = _list_changed_settings(comparison)
    settings = format_markdown_table(header, rows) if rows else NO_CHANGED_SETTINGS
    return f"{format_markdown_verdict(comparison)}\n\n{settings}"


def format_markdown_verdict(comparison: Comparison) -> str:
    """Return a heading and a list of at most four items, one line each."""
    names = f"{escape_markdown(comparison.other_name)} against {escape_markdown(comparison.base_name)}"
    items = filter(None, [*_describe_results(comparison), " ".join(comparison.notes)])
    return "\n".join(
        [f"## {names}: **{comparison.verdict}**", "", *(f"- {escape_markdown(item)}" for item in items)]
    )


def build_json_document(comparison: Comparison) -> dict[str, Any]:
    difference, forecast_difference = comparison.difference, comparison.forecast_difference
    low, high = difference.interval or (None, None)
    return {
        "verdict": comparison.verdict,
        "loss": {"base": difference.base, "other": difference.other},
        "change": difference.change,
        "interval": {"low": low, "high": high},
        "p_value": difference.p_value,
        "blocks": difference.block_count,
        "enough_windows": not difference.is_underpowered,
        "base": comparison.base_name,
        "other": comparison.other_name,
        "scheme": comparison.scheme,
        "model": comparison.model,
        "metric": comparison.metric,
        "series": comparison.series_count,
        "improved": comparison.improved_series_count,
        "windows": comparison.window_count,
        "rows": comparison.row_counts,
        "levels": {
            name: {
                "base": level_difference.base,
                "other": level_difference.other,
                "change": level_difference.change,
                "verdict": get_verdict(level_difference),
            }
            for name, level_difference in comparison.level_differences.items()
        },
        "forecasts": forecast_difference and vars(forecast_difference),
        "notes": comparison.notes,
        "settings": {
            key: {"base": base_value, "other": other_value}
            for key, (base_value, other_value) in comparison.changed_settings.items()
        },
    }


def format_json(comparison: Comparison) -> str:
    return json.dumps(build_json_document(comparison), indent=2, default=str)


def format_setting_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _list_changed_settings(comparison: Comparison) -> list[tuple[str, str, str]]:
    changes = comparison.changed_settings.items()
    return [
        (key, format_setting_value(base_value), format_setting_value(other_value))
        for key, (base_value, other_value) in changes
    ]


def _describe_results(comparison: Comparison) -> Iterator[str]:
    difference, is_panel = comparison.difference, comparison.series_count > 1
    loss_change = f"{comparison.metric.upper()} {difference.base:.4g} to {difference.other:.4g}"
    if difference.change is not None:
        loss_change += f": {difference.change:+.1%}"
    if difference.interval and difference.block_count:
        loss_change += " (95% interval {:+.1%} to {:+.1%})".format(*difference.interval)
    level_changes = [
        f"{name} {level_difference.change:+.1%}"
        + f" ({get_verdict(level_difference)})" * level_difference.is_significant
        for name, level_difference in comparison.level_differences.items()
        if level_difference.change is not None
    ]
    yield f"{loss_change}." + f" By level: {', '.join(level_changes)}." * bool(level_changes)

    subject = "The chosen forecast" if comparison.model == CHOSEN else f"The model {comparison.model}"
    window_count_label = format_count(comparison.window_count, "window") + " in all" * is_panel
    row_count_label = format_count(comparison.row_counts["common"], "test row")
    count_summary = f"{comparison.series_count:,} series, {window_count_label}, {row_count_label}"
    yield (
        f"{subject}, backtest {comparison.scheme}: {count_summary}."
        + f" The error fell in {comparison.improved_series_count:,} of the series." * is_panel
    )
    if comparison.forecast_difference:
        yield _describe_forecasts(comparison.forecast_difference, is_panel)


def _describe_forecasts(difference: ForecastDifference, is_panel: bool) -> str:
    if not difference.row_count:
        return "The delivered forecasts have no times in common."
    if difference.absolute_change is None:
        sentence = "The delivered forecasts differ, and the base's are all zero"
    elif difference.absolute_change:
        sentence = (
            f"The delivered forecasts differ by {difference.absolute_change:.1%} on average, "
            f"and by {difference.net_change:+z.1%} in total"
        )
    else:
        sentence = "The delivered point forecasts are identical"
    if difference.width_change:
        direction = "wider" if difference.width_change > 0 else "narrower"
        sentence += (
            f"; the {difference.level:g}% intervals are {abs(difference.width_change):.1%} {direction}"
        )
    if is_panel and difference.largest_changes:
        changes = (
            f"{series_id} ({'from zero' if change is None else format(change, '+z.1%')})"
            for series_id, change in difference.largest_changes.items()
        )
        sentence += f". The largest changes are in {', '.join(changes)}"
    return f"{sentence}."
