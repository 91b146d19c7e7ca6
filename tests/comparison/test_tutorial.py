import re
from pathlib import Path

from comparison.shell_helpers import read_code_blocks, run_script, write_daily_sales

TUTORIAL_PATH = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorial_commands_run_and_print_the_documented_output(tmp_path):
    write_daily_sales(tmp_path / "sales.csv")
    assert (tmp_path / "sales.csv").read_text().startswith(read_code_blocks(TUTORIAL_PATH, "csv")[0])
    output = run_script(tmp_path, "".join(read_code_blocks(TUTORIAL_PATH, "sh"))).stdout
    assert (tmp_path / "first" / "data" / "output" / "report.html").exists()
    assert re.search(r"sweep-1\W.*drift.*\d\.\d", output) and re.search(r"sweep-2\W.*ets.*\d\.\d", output)
    table_lines = [line for line in output.splitlines() if re.search(r"sweep-\d.*\d\.\d", line)]
    assert max(map(len, table_lines)) <= 80
    for expected_text in read_code_blocks(TUTORIAL_PATH, "text"):
        assert expected_text in output
    assert "## HEAD against main: **better**" in output
