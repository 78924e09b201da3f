"""Run benchmarks and rewrite their pages under docs/benchmarks."""

import argparse
import compileall
import platform
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import ROOT
from seabench.core.hardware import cores, processor_name

NAMES = sorted(path.stem.removeprefix("bench_") for path in ROOT.glob("benchmarks/bench_*.py"))


def main() -> None:
    compileall.compile_dir(ROOT / "src", quiet=1)  # as an installed package would be
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
    for name in parser.parse_args().names or NAMES:
        module = import_module(f"benchmarks.bench_{name}")
        parts = [
            f"# {module.TITLE}",
            f"Written by `python -m benchmarks {name}` on {cores()} cores of {processor_name()}, "
            f"with Python {platform.python_version()}.",
        ]
        with tempfile.TemporaryDirectory() as scratch:
            for part in module.run(Path(scratch)):
                print(part, end="\n\n", flush=True)
                parts.append(part)
        (ROOT / "docs" / "benchmarks" / f"{name}.md").write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
