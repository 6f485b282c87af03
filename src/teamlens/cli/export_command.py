"""`export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import teamlens
from teamlens.cli.options import AlgoOption


def export(
    run: Annotated[str, Argument(metavar="RUN", help="A run folder, or RUN/seed-K.")],
    onnx: Annotated[Path, Option(metavar="DIR", help="The folder for the files.")],
    seed: Annotated[int | None, Option(help="Which seed. Default: the run's first.")] = None,
    algo: AlgoOption = None,
) -> None:
    """Write a run's policies as ONNX files that take raw observations."""
    exported = teamlens.export(run, onnx, seed=seed, algo=algo)
    print(f"The policies of seed {exported.seed}:")
    for file in exported.files:
        print(f"\n{file.path} plays {', '.join(file.agents)}")
        for side, ports in (("in", file.inputs), ("out", file.outputs)):
            for port in ports:
                shape = ", ".join(map(str, ("batch", *port.shape)))
                remark = ", optional" * port.is_optional
                print(f"  {side:<4}{port.name}: {port.dtype}[{shape}]{remark}")
