import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

BENCHMARK_DIRECTORY = Path(__file__).parents[2] / "benchmarks"
documentation = SimpleNamespace(**runpy.run_path(str(BENCHMARK_DIRECTORY / "documentation.py")))


def test_writing_a_section_replaces_only_the_text_between_its_markers(tmp_path):
    page = tmp_path / "page.md"
    template = "head\n<!-- begin a -->\n{}\n<!-- end a -->\n<!-- begin b -->\nother\n<!-- end b -->\n"
    page.write_text(template.format("old"))
    table = documentation.format_markdown_table(["work", "seconds"], [("x", 1234.5), ("y", 0.012345)])
    documentation.write_section(page, "a", table)
    assert page.read_text() == template.format("| work | seconds |\n|---|---|\n| x | 1,234 |\n| y | 0.0123 |")


def test_a_missing_end_marker_is_an_error_and_leaves_the_page_unchanged(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(text := "<!-- begin a -->\nprose\n")
    with pytest.raises(SystemExit, match="end a"):
        documentation.write_section(page, "a", "new")
    assert page.read_text() == text


def test_every_published_section_has_markers_on_the_performance_page():
    source = "".join(path.read_text("utf-8") for path in BENCHMARK_DIRECTORY.glob("*.py"))
    published_sections = set(re.findall(r'publish_table\(\s*"(.+?)"', source))
    page_text = documentation.PERFORMANCE_PAGE.read_text("utf-8")
    assert published_sections
    assert published_sections <= set(
        re.findall(r"<!-- begin (.+?) -->.*?<!-- end \1 -->", page_text, re.DOTALL)
    )
