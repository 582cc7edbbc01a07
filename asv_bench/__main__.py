"""Print the tables of doc/speed.rst: ``python -m asv_bench [ratios | scale | convergence] [WORD ...]``."""

import argparse

from threadpoolctl import threadpool_limits

from .benchmarks import convergence, ratios, scale


def print_ratios(words: list[str]) -> None:
    print(f"{'work':66}{'peer':>26}{'peer ms':>11}{'ours ms':>11}{'ratio':>8}{'target':>8}")
    for name, case in ratios.CASES.items():
        if all(word in name for word in words):
            ours, peer = case.measure()
            missed = " missed" * (peer / ours < case.target)
            times = f"{peer * 1e3:11.4g}{ours * 1e3:11.4g}{peer / ours:8.2f}{case.target:8.3g}"
            print(f"{name:66}{case.peer:>26}{times}{missed}", flush=True)


def print_scale(words: list[str]) -> None:
    for name, measure in scale.MEASURES.items():
        if all(word in name for word in words):
            print(f"{name:90}{measure():10.3g}", flush=True)


def print_convergence(words: list[str]) -> None:
    for experiment in convergence.EXPERIMENTS:
        for algorithm in convergence.ALGORITHMS:
            name = f"{experiment}, {algorithm}"
            if all(word in name for word in words or ["block"]):
                print(f"{name:50}{convergence.gap_closed(experiment, algorithm):8.1%}", flush=True)


def main() -> None:
    tables = {"ratios": print_ratios, "scale": print_scale, "convergence": print_convergence}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables, default="ratios")
    parser.add_argument("words", nargs="*", help="run only the rows that hold all of these")
    args = parser.parse_args()
    with threadpool_limits(1):
        tables[args.table](args.words)


if __name__ == "__main__":
    main()
