"""Format a scorecard as plain text or Markdown."""

from collections.abc import Iterator

from foreproof.comparison.markdown import escape_markdown, format_markdown_table
from foreproof.monitoring.scorecard import Scorecard
from foreproof.report.formatting import align_columns, format_count, format_number

TextTable = list[list[str]]  # the header, then the rows

_MAX_STEP_ROWS = 30


def format_text(scorecard: Scorecard) -> str:
    blocks = [
        f"{scorecard['forecast']}: {_get_verdict(scorecard)}\n" + "\n".join(_describe_scores(scorecard))
    ]
    for title, table in _iter_tables(scorecard):
        blocks.append("\n".join([f"{title}:", *align_columns(table)]))
    return "\n\n".join(blocks)


def format_markdown(scorecard: Scorecard) -> str:
    blocks = [
        f"## {escape_markdown(scorecard['forecast'])}: **{_get_verdict(scorecard)}**",
        "\n".join(f"- {escape_markdown(line)}" for line in _describe_scores(scorecard)),
    ]
    for title, (header, *rows) in _iter_tables(scorecard):
        blocks += [f"### {title}", format_markdown_table(header, rows)]
    return "\n\n".join(blocks)


def _get_verdict(scorecard: Scorecard) -> str:
    drift = scorecard["drift"]
    if drift["p_value"] is None:
        return "drift not tested"
    return "errors have drifted" if drift["detected"] else "no drift detected"


def _describe_scores(scorecard: Scorecard) -> Iterator[str]:
    forecast_count_label = format_count(len(scorecard["forecasts"]), "forecast")
    row_count_label = format_count(scorecard["rows"], "observed row")
    yield f"{forecast_count_label} of {scorecard['series']:,} series, {row_count_label}."
    if (skill := scorecard["skill"]) is not None:
        direction = "less" if skill >= 0 else "more"
        yield f"{abs(skill):.0%} {direction} error than {_get_baseline_label(scorecard)}."
    if (drift := scorecard["drift"])["detected"]:
        yield f"The errors exceed the backtest's by more than chance (p = {drift['p_value']:.2g})."
    yield from scorecard["notes"]


def _iter_tables(scorecard: Scorecard) -> Iterator[tuple[str, TextTable]]:
    coverage_keys = [
        key for key, value in scorecard.items() if key.startswith("coverage_") and value is not None
    ]
    keys = ["mae", "wape", "bias", *coverage_keys]
    metrics_by_source = {
        "issued": scorecard,
        "backtest": scorecard["backtest"],
        _get_baseline_label(scorecard): scorecard["baseline"],
    }
    rows = [
        [name, *(_format_metric(metrics, key) for key in keys)] for name, metrics in metrics_by_source.items()
    ]
    yield "All steps", [["source", *keys], *(row for row in rows if any(row[1:]))]

    coverage_key = "coverage_95" if "coverage_95" in coverage_keys or not coverage_keys else coverage_keys[-1]
    steps = scorecard["steps"]
    stride = -(-len(steps) // _MAX_STEP_ROWS)
    table = [["step", "rows", "wape", "backtest", "baseline", "bias", coverage_key, "backtest"]]
    for step in steps[::stride]:
        wapes = (_format_metric(metrics, "wape") for metrics in (step, step["backtest"], step["baseline"]))
        coverages = (_format_metric(metrics, coverage_key) for metrics in (step, step["backtest"]))
        table.append(
            [str(step["step"]), f"{step['rows']:,}", *wapes, _format_metric(step, "bias"), *coverages]
        )
    yield "By step" + f" (one in {stride}; --json has all)" * (stride > 1), table

    if largest_errors := scorecard["surprises"]:
        level = f"{largest_errors[0]['level']:g}"
        table = [["id", "time", "step", "actual", "point", f"lo_{level}", f"hi_{level}"]]
        for row in largest_errors:
            values = (format_number(row[key]) for key in ("y", "point", "lower", "upper"))
            table.append([" ".join(row["id"].split()), row["time"], str(row["step"]), *values])
        yield "Largest errors relative to the interval", table


def _get_baseline_label(scorecard: Scorecard) -> str:
    return scorecard["baseline"]["model"].replace("_", " ")


def _format_metric(metrics: Scorecard, key: str) -> str:
    if (value := metrics.get(key)) is None:
        return ""
    return format_number(value) if key in ("mae", "bias") else f"{value:.1%}"
