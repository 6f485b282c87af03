"""Writes a run's models into a folder, and harms nothing else there."""

from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from teamlens.core.arrays import Tree
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.files import write_file
from teamlens.exports.graph import Port
from teamlens.exports.models import PRODUCER, parts_of
from teamlens.exports.names import distinct, file_stem
from teamlens.runs.manifest import Manifest

_ORIGIN = "origin"
"""The metadata that ties a file to a run's settings and seed."""


@dataclass(frozen=True)
class ExportedFile:
    path: Path
    agents: tuple[str, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


@dataclass(frozen=True)
class Export:
    seed: int
    files: tuple[ExportedFile, ...]

    def file_for(self, agent: str | int) -> ExportedFile:
        files = {name: file for file in self.files for name in file.agents}
        if str(agent) not in files:
            raise unknown("agent", str(agent), files)
        return files[str(agent)]


def write_models(manifest: Manifest, seed: int, weights: Tree, folder: Path) -> Export:
    """An earlier export of the same settings, first budget and seed is replaced as a whole."""
    spec, parts = manifest.spec, list(parts_of(manifest, weights))
    paths = [folder / f"{stem}.onnx" for stem in distinct(file_stem(each.name) for each in parts)]
    origin = f"{manifest.fingerprint(range(seed, seed + 1))} {manifest.budgets[0]}"
    earlier = _earlier_files(folder, paths, origin)
    files = []
    for path, part in zip(paths, parts, strict=True):
        write_file(path, part.model(spec, {_ORIGIN: origin}).SerializeToString())
        agents = tuple(spec.names[seat] for seat in part.seats)
        files.append(ExportedFile(path, agents, (*part.graph.inputs,), (*part.graph.outputs,)))
    for path in earlier:
        if not any(map(path.samefile, paths)):
            path.unlink()
    return Export(seed, tuple(files))


def _earlier_files(folder: Path, paths: list[Path], origin: str) -> list[Path]:
    if folder.exists() and not folder.is_dir():
        raise TeamlensError(f"{folder} is a file. --onnx takes a folder.")
    origins = {path: _origin_of(path) for path in sorted({*folder.glob("*.onnx"), *paths})}
    for path, found in origins.items():
        if found not in (None, origin):
            raise TeamlensError(
                f"{path} was exported from another run or seed. Remove that export, or choose "
                "another folder for --onnx."
            )
        if found is None and path in paths and path.exists():
            raise TeamlensError(
                f"The export would overwrite {path}, which teamlens did not write. Choose another "
                "folder for --onnx."
            )
    return [path for path, found in origins.items() if found]


def _origin_of(path: Path) -> str | None:
    if not path.is_file():
        return None
    try:
        model = onnx.load(path, load_external_data=False)
    except (DecodeError, OSError):
        return None
    metadata = {each.key: each.value for each in model.metadata_props}
    return metadata.get(_ORIGIN) if model.producer_name == PRODUCER else None
