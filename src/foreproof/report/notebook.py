"""A run's leaderboard and plot, for display in a notebook."""

import base64
import html
import io

from matplotlib.figure import Figure

from foreproof.report.leaderboard_text import format_leaderboards
from foreproof.report.plot import plot_forecast
from foreproof.storage.workspace import Workspace

_DOTS_PER_INCH = 100


def render_inline_png(figure: Figure) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=_DOTS_PER_INCH)
    return buffer.getvalue()


def render_inline_html(workspace: Workspace, title: str) -> str:
    png_base64 = base64.b64encode(render_inline_png(plot_forecast(workspace))).decode()
    return (
        f"<p><strong>{html.escape(title)}</strong></p>"
        f"<pre>{html.escape(format_leaderboards(workspace))}</pre>"
        f'<img alt="The first series and its forecast" src="data:image/png;base64,{png_base64}">'
    )
