"""Run the suites and print a Markdown table for each."""

import argparse
from importlib import import_module
from pathlib import Path

suites = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}; all by default")
parser.add_argument("--data", type=Path, help="a folder of public data sets, for further rows")
arguments = parser.parse_args()
for unknown in set(arguments.suites) - set(suites):
    parser.error(f"there is no suite {unknown!r}")

for suite in arguments.suites or suites:
    print(f"\n### {suite}\n")
    print("| input | measureclust | peer | peer's run | ratio | check |")
    print("|---|---|---|---|---|---|", flush=True)
    import_module(f"benchmarks.bench_{suite}").run(arguments.data)
