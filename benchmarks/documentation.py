"""Print a benchmark's table, and write it to its marked section of docs/performance.md."""

import argparse
import os
import platform
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

PERFORMANCE_PAGE = Path(__file__).parents[1] / "docs/performance.md"
Rows = Sequence[Sequence[Any]]


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--smoke", action="store_true", help="use small inputs, and leave the docs unchanged")
    return parser


def print_table(title: str, columns: Sequence[str], rows: Rows) -> None:
    table = Table(*columns, title=title)
    for row in rows:
        table.add_row(*(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=120, markup=False).print(table)


def print_targets(targets: Sequence[tuple[str, float, float]], is_upper_bound: bool) -> None:
    """Print each (name, measured value, bound), and whether the value is within the bound."""
    rows = [
        (name, value, bound, "met" if (value <= bound if is_upper_bound else value >= bound) else "MISSED")
        for name, value, bound in targets
    ]
    print_table("Targets", ["", "measured", "at most" if is_upper_bound else "at least", ""], rows)


def publish_table(
    section: str, command: str, columns: Sequence[str], rows: Rows, is_smoke_test: bool
) -> None:
    """Print the table. Unless `is_smoke_test`, write it to `section`, with `command` and the hardware."""
    print_table(section, columns, rows)
    if not is_smoke_test:
        caption = textwrap.fill(f"Measured by `{command}` on {describe_hardware()}.", 120)
        write_section(PERFORMANCE_PAGE, section, f"{format_markdown_table(columns, rows)}\n\n{caption}")


def write_section(page: Path, section: str, content: str) -> None:
    """Replace the text between `<!-- begin SECTION -->` and `<!-- end SECTION -->` in `page`."""
    begin_marker, end_marker = f"<!-- begin {section} -->", f"<!-- end {section} -->"
    text_before, _, remainder = page.read_text("utf-8").partition(begin_marker)
    _, has_end_marker, text_after = remainder.partition(end_marker)
    if not has_end_marker:
        raise SystemExit(f"{page} has no {begin_marker} followed by {end_marker}.")
    page.write_text(f"{text_before}{begin_marker}\n{content}\n{end_marker}{text_after}", "utf-8")


def format_markdown_table(columns: Sequence[str], rows: Rows) -> str:
    header, *lines = ("| " + " | ".join(map(_format_cell, row)) + " |" for row in (columns, *rows))
    return "\n".join([header, "|---" * len(columns) + "|", *lines])


def describe_hardware() -> str:
    cpu_info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    processor = match[1] if match else platform.processor() or platform.machine()
    return f"{os.process_cpu_count()} cores of {processor}, with Python {platform.python_version()}"


def _format_cell(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return str(cell)
