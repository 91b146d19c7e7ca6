"""Fit each cross-section's joint distribution to earlier errors, in the backtest and the last window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.forecasting.aggregation_settings import AggregationSettings
from foreproof.forecasting.panel_source import PanelSource
from foreproof.storage.parquet import read_table
from foreproof.totals.copula import compensate_attenuation
from foreproof.totals.cross_section import CrossSection
from foreproof.totals.dependence import DependenceEstimator
from foreproof.totals.hierarchy import Hierarchy
from foreproof.totals.joint_distribution import JointDistribution
from foreproof.totals.marginals import integrate_quantile_functions
from foreproof.totals.method_weights import compute_method_weights
from foreproof.totals.panel_values import SeriesLifetimes, WindowValues, read_panel_values
from foreproof.totals.reconciliation import Reconciler
from foreproof.totals.settings import ReconciliationMethod
from foreproof.totals.spans import Span, iter_spans

_MIN_HALF_LIFE = 12  # ticks in which a sum's own models adapt to a change of members, or else a season


@dataclass(frozen=True)
class JointWindow:
    section: CrossSection
    spans: list[Span]
    values: WindowValues
    lifetimes: SeriesLifetimes


@dataclass
class JointForecaster:
    source: PanelSource
    aggregations: Mapping[str, AggregationSettings]
    method: ReconciliationMethod
    estimator: DependenceEstimator
    method_losses: list[tuple[int, dict[str, float]]] = field(default_factory=list)  # with each window's end
    hierarchy: Hierarchy | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        if levels := self.source.metadata.hierarchy_levels:
            keys = read_table(self.source.workspace.get_interim_path("ingest", "keys"))
            self.hierarchy = Hierarchy.from_keys(keys, levels)

    def build_windows(self, sections: Sequence[CrossSection]) -> list[JointWindow]:
        calendar = self.source.metadata.calendar
        sections = [
            active_section
            for section in sections
            if (active_section := self._drop_empty_sums(section)).mean.size
        ]
        spans = [
            list(iter_spans(self.aggregations, calendar, section.cutoff_time, section.horizon))
            for section in sections
        ]
        past_lengths = [
            max((max(1 - int(span.offsets[0]), 1) for span in section_spans), default=0)
            for section_spans in spans
        ]
        values, lifetimes = read_panel_values(self.source, sections, past_lengths)
        return [JointWindow(*parts, lifetimes) for parts in zip(sections, spans, values, strict=True)]

    def fit_distribution(
        self, window: JointWindow, horizon: int, needs_correlation: bool = False
    ) -> JointDistribution:
        """Call this in order of cutoff. `horizon` is the number of steps that the dependence is fitted to.

        A hierarchy always has a correlation across series, and other panels if `needs_correlation` is set.
        """
        section, estimator = window.section, self.estimator
        estimator.advance_to_cutoff(section.cutoff)
        sample, reconciler, sampled_section = None, None, section
        if needs_correlation or self.hierarchy:
            sample = estimator.build_error_sample(section.series_indices)
        if sample and self.hierarchy:
            losses = [losses for end, losses in self.method_losses if end <= section.cutoff]
            if self.method == "auto":
                # A model's mean predates calibration, and under a log transform can lie far in the tail.
                section = replace(section, mean=integrate_quantile_functions(section.quantiles))
            reconciler = Reconciler(
                section,
                self.hierarchy.select_series(section.series_indices),
                sample.shrink_to_identity(),
                compute_method_weights(self.method, losses),
                self._compute_membership_changes(self.hierarchy, section, window.lifetimes),
            )
            sampled_section = section.select_series(reconciler.hierarchy.bottom_indices)
            sample = estimator.build_error_sample(sampled_section.series_indices)
        temporal_dependence = estimator.fit_temporal_dependence(sampled_section, horizon)
        correlation = sample.shrink_to_equicorrelation() if sample else None
        if correlation and not reconciler:  # in a hierarchy, the sums' own forecasts correct their spreads
            correlation = compensate_attenuation(correlation, temporal_dependence)
        return JointDistribution(section, temporal_dependence, correlation, reconciler)

    def _drop_empty_sums(self, section: CrossSection) -> CrossSection:
        if self.hierarchy is None:
            return section
        hierarchy = self.hierarchy.select_series(section.series_indices)
        keep_mask = hierarchy.sum_bottom_values(np.ones(len(hierarchy.bottom_indices))) > 0
        return section if keep_mask.all() else section.select_series(keep_mask)

    def _compute_membership_changes(
        self, hierarchy: Hierarchy, section: CrossSection, lifetimes: SeriesLifetimes
    ) -> Floats:
        """Sum the levels of launched members less those of delisted ones, each discounted by its age."""
        bottom_indices = hierarchy.bottom_indices
        half_life = max(self.source.metadata.calendar.season, _MIN_HALF_LIFE)
        levels = np.zeros(len(lifetimes.first_ticks))
        levels[section.series_indices] = section.mean[0]
        is_active = np.isin(bottom_indices, section.series_indices)
        launch_ages, delisting_ages = (
            section.cutoff - ticks[bottom_indices] for ticks in (lifetimes.first_ticks, lifetimes.last_ticks)
        )
        launches = is_active * levels[bottom_indices] * 0.5 ** (np.maximum(launch_ages, 0) / half_life)
        delistings = np.where(delisting_ages > 0, lifetimes.final_levels[bottom_indices], 0) * 0.5 ** (
            np.maximum(delisting_ages, 0) / half_life
        )
        # A member counts as a launch only if its first tick is after its sum's.
        sum_rows, member_columns = hierarchy.summing_matrix.tocoo().coords
        is_later = (
            lifetimes.first_ticks[bottom_indices[member_columns]]
            > lifetimes.first_ticks[hierarchy.sum_indices[sum_rows]]
        )
        changes = np.bincount(
            sum_rows,
            is_later * launches[member_columns] - delistings[member_columns],
            len(hierarchy.sum_indices),
        )
        return changes[np.isin(hierarchy.sum_indices, section.series_indices)]
