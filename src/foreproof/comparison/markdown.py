"""Build Markdown, with user-supplied text escaped."""

import re
from collections.abc import Iterable, Sequence


def escape_markdown(text: str) -> str:
    """Escape Markdown, HTML and math syntax. An underscore within a word needs no escape."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def format_markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(escape_markdown, line))} |" for line in lines)


def format_collapsed_section(title: str, body: str) -> str:
    """`title` is HTML and `body` is Markdown."""
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
