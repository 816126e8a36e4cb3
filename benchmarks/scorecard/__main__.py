"""Print how well Eigenwatch does on public plant data, as Markdown."""

import argparse
import os
from pathlib import Path

from . import ablation, detection, diagnosis, forecast, months, simulated
from .runner import Runner
from .section import markdown, publish

ROOT = Path(__file__).parents[2]
# Each has a `measure`, which takes the data folder and a Runner, and returns a Section.
SECTIONS = {
    "months": months,
    "forecast": forecast,
    "detection": detection,
    "simulated": simulated,
    "diagnosis": diagnosis,
    "ablation": ablation,
}
USUAL = ("months", "forecast", "detection", "simulated", "diagnosis")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scorecard", description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="holds cases.json")
    parser.add_argument("--only", choices=SECTIONS, nargs="+", default=USUAL, help="the sections to run")
    parser.add_argument(
        "--rows",
        nargs="+",
        default=(),
        metavar="WORD",
        help="only the rows with each of these words, such as `waterworks auto alone`; `tep,skab` is either",
    )
    parser.add_argument("--cores", type=int, default=os.cpu_count() or 1, help="by default, all")
    parser.add_argument("--docs", action="store_true", help="also write those rows in docs/benchmarks.md")
    arguments = parser.parse_args()
    if not (arguments.data / "cases.json").is_file():
        parser.error(f"there is no cases.json in {arguments.data}; name the plant data's folder with --data")
    found = False
    for name in arguments.only:
        section = SECTIONS[name].measure(arguments.data, Runner(arguments.rows, arguments.cores))
        if text := markdown(section.tables):
            found = True
            print(f"## {name.capitalize()}\n\n{text}\n", flush=True)
            if arguments.docs:
                publish(name, section, ROOT / "docs/benchmarks.md", is_whole=not arguments.rows)
    if not found:
        parser.error(f"no row has the words {' '.join(arguments.rows)}; docs/benchmarks.md lists them")


if __name__ == "__main__":
    main()
