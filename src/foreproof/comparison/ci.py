"""Reproduce two commits, and summarise their differences as Markdown."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from foreproof.comparison.data_alignment import align_data
from foreproof.comparison.dvc_process import run_dvc
from foreproof.comparison.git import create_detached_commit, create_worktree, resolve_commit, run_git
from foreproof.comparison.markdown import escape_markdown, format_collapsed_section, format_markdown_table
from foreproof.comparison.render import NO_CHANGED_SETTINGS, format_markdown_verdict, format_setting_value
from foreproof.comparison.runs import ComparedRun, reproduce_revision
from foreproof.comparison.verdict import Comparison, ComparisonOptions, compare_runs
from foreproof.core.errors import InputError
from foreproof.project.locate import find_project
from foreproof.report.formatting import format_count, format_list

_HEADLINE_METRICS = ("mae", "wape", "bias", "mase", "skill")
_MAX_LISTED_SETTINGS = 5


def compare_commits(base: str, other: str, options: ComparisonOptions, tolerance: float) -> tuple[str, int]:
    """Return the Markdown summary and the exit status. A failed run or comparison gives status 2."""
    project_directory, diffs = find_project().root, []
    commits = resolve_commit(project_directory, base), resolve_commit(project_directory, other)
    if other == "HEAD" and run_git(project_directory, "status", "--porcelain", "--untracked-files=no", "."):
        print("Uncommitted changes are excluded. `foreproof compare` includes them.", file=sys.stderr)
    with ExitStack() as stack:
        worktrees = [stack.enter_context(create_worktree(project_directory, commit)) for commit in commits]
        if (worktrees[1] / "dvc.yaml").exists() and not (worktrees[0] / "dvc.yaml").exists():
            return f"## Nothing to compare\n\n{escape_markdown(base)} has no pipeline yet.", 0
        try:
            runs = []
            for name, commit, worktree in zip((base, other), commits, worktrees, strict=True):
                print(f"Running {name}.", file=sys.stderr)
                runs.append(reproduce_revision(project_directory, worktree, name, commit))
            aligned_runs = stack.enter_context(align_data(runs[0], runs[1], always_rerun=True))
            diffs = _format_dvc_diffs(aligned_runs)
            comparison = compare_runs(*aligned_runs, options)
        except InputError as error:
            return "\n\n".join(["## No verdict", *map(escape_markdown, str(error).splitlines()), *diffs]), 2
        sections = [format_markdown_verdict(comparison), _describe_settings(comparison)]
        sections += [_format_headline_metrics(aligned_runs), *diffs]
    return "\n\n".join(sections), int(comparison.is_regression(tolerance))


def _describe_settings(comparison: Comparison) -> str:
    if not comparison.changed_settings:
        return NO_CHANGED_SETTINGS
    key_list = format_list(comparison.changed_settings, _MAX_LISTED_SETTINGS)
    return escape_markdown(f"Settings that differ: {key_list}.")


def _format_headline_metrics(runs: tuple[ComparedRun, ComparedRun]) -> str:
    base_metrics, other_metrics = (
        json.loads(run.workspace.summary.read_bytes()).get("backtest", {}) for run in runs
    )
    coverage_keys = [key for key in other_metrics if key.startswith("coverage_")]
    rows = [
        (key, _format_cell(base_metrics.get(key)), _format_cell(other_metrics.get(key)))
        for key in (*_HEADLINE_METRICS, *coverage_keys[-1:])
        if key in base_metrics or key in other_metrics
    ]
    return format_markdown_table(("summary.json", runs[0].name, runs[1].name), rows)


def _format_dvc_diffs(runs: tuple[ComparedRun, ComparedRun]) -> list[str]:
    """Read DVC's JSON, because its Markdown does not escape text and rounds small numbers to zero."""
    commits = [
        create_detached_commit(run.workspace.root, "metrics", "params.yaml", "dvc.lock") for run in runs
    ]
    sections = []
    for command in ("metrics", "params"):
        output = run_dvc(runs[1].workspace.root, "the results", command, "diff", "--json", *commits)
        rows = [
            (Path(path).name, key, *(_format_cell(change.get(field)) for field in ("old", "new", "diff")))
            for path, changes in sorted(json.loads(output).items(), reverse=True)  # summary.json first
            for key, change in sorted(changes.items())
        ]
        table = format_markdown_table(("file", "key", runs[0].name, runs[1].name, "change"), rows)
        title = f"dvc {command} diff: {format_count(len(rows), 'change')}"
        sections.append(format_collapsed_section(title, table if rows else "No change."))
    return sections


def _format_cell(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.5g}" if isinstance(value, float) else format_setting_value(value)
