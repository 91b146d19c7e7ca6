"""The speed benchmarks: `make bench-speed`. Run them on an otherwise idle machine."""

import features
import latency
import learned_models
import ratios
import sweep
from documentation import create_parser

BENCHMARKS = {
    "ratios": ratios.main,
    "panels": learned_models.publish_ratios,
    "latency": latency.main,
    "sweep": sweep.main,
    "features": features.main,
}

if __name__ == "__main__":
    parser = create_parser(__doc__)
    parser.add_argument("names", nargs="*", choices=list(BENCHMARKS), help="by default, all of them")
    options = parser.parse_args()
    for name in options.names or BENCHMARKS:
        BENCHMARKS[name](options.smoke)
