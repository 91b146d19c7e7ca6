"""The path of each file in a project or a run directory."""

from dataclasses import dataclass
from pathlib import Path

STAGES = ("ingest", "impute", "transform", "identify", "fit", "backtest", "forecast", "report")


@dataclass(frozen=True)
class Workspace:
    root: Path

    def get_interim_path(self, stage: str, table: str) -> Path:
        """Return the path of `table` in the directory of `stage`."""
        return self.root / "data" / "interim" / stage / f"{table}.parquet"

    def get_output_path(self, name: str) -> Path:
        return self.root / "data" / "output" / name

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def series(self) -> Path:
        return self.root / "data" / "interim" / "series.parquet"

    @property
    def backtest(self) -> Path:
        return self.root / "data" / "interim" / "backtest.parquet"

    @property
    def forecast(self) -> Path:
        return self.get_output_path("forecast.parquet")

    @property
    def forecast_csv(self) -> Path:
        return self.get_output_path("forecast.csv")

    @property
    def components(self) -> Path:
        return self.get_output_path("components.parquet")

    @property
    def aggregations(self) -> Path:
        return self.get_output_path("aggregations.parquet")

    @property
    def report(self) -> Path:
        return self.get_output_path("report.html")

    @property
    def scores(self) -> Path:
        return self.root / "metrics" / "scores.json"

    @property
    def summary(self) -> Path:
        return self.root / "metrics" / "summary.json"

    @property
    def plots(self) -> Path:
        return self.root / "plots"
