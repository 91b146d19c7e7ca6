"""Compare this foreproof's CPU time with another installation's, on the workloads of ratios.py."""

import sys

from documentation import create_parser, print_table
from workloads import iter_workloads


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("baseline", help="the Python interpreter of the other installation")
    parser.add_argument("--repeats", type=int, default=3, help="report the median of REPEATS runs")
    parser.add_argument("--match", default="", help="run only the workloads whose name contains this text")
    options = parser.parse_args()
    rows = []
    for workload in iter_workloads(options.smoke):
        if options.match in workload.name:
            baseline_seconds, current_seconds = (
                workload.measure_foreproof(python, options.repeats)
                for python in (options.baseline, sys.executable)
            )
            rows.append(
                (workload.name, baseline_seconds, current_seconds, current_seconds / baseline_seconds)
            )
    print_table("CPU seconds on one core", ["work", "baseline", "current", "ratio"], rows)


if __name__ == "__main__":
    main()
