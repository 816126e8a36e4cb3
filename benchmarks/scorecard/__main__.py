"""Print how well Eigenwatch does on public plant data, as Markdown."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from . import detection, diagnosis
from .section import publish

ROOT = Path(__file__).parents[2]
# Each takes the data folder and returns a Section.
SECTIONS = {"detection": detection.measure, "diagnosis": diagnosis.measure}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scorecard", description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="holds cases.json")
    parser.add_argument("--only", choices=SECTIONS, help="run one section")
    parser.add_argument(
        "--docs", action="store_true", help="also write docs/benchmarks.md's tables and charts"
    )
    arguments = parser.parse_args()
    if not (arguments.data / "cases.json").is_file():
        parser.error(f"there is no cases.json in {arguments.data}; name the plant data's folder with --data")
    for name in [arguments.only] if arguments.only else SECTIONS:
        with threadpool_limits(1):  # the matrices are small, and threads only get in the way
            section = SECTIONS[name](arguments.data)
        print(f"## {name.capitalize()}\n\n{section.text}\n", flush=True)
        if arguments.docs:
            publish(name, section, ROOT / "docs/benchmarks.md")


if __name__ == "__main__":
    main()
