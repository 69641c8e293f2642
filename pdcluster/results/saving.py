"""The JSON file of a k-means model. `docs/kmeans.md` describes the format."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np

from pdcluster.frames.features import Recipe
from pdcluster.results.model import KMeansModel

_FORMAT = "pdcluster.KMeansModel"
_VERSION = 1


def _checksum(content: object) -> str:
    """Without it, one changed digit would load as a different model."""
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def _encode_name(name: Hashable) -> Any:
    if isinstance(name, tuple):
        return [_encode_name(part) for part in name]
    plain = name.item() if isinstance(name, np.number | np.bool_) else name
    if plain is not None and not isinstance(plain, str | int | float):
        raise TypeError(
            f"The column name {name!r} cannot be written to JSON. Rename the columns to text, as "
            "with frame.rename(columns=str), and fit again."
        )
    return plain


def _decode_name(name: Any) -> Any:
    return tuple(map(_decode_name, name)) if isinstance(name, list) else name


def save(model: KMeansModel[Any, Any], path: str | os.PathLike[str]) -> None:
    recipe = model._recipe
    content = {
        "library": model._library,
        "columns": [_encode_name(name) for name in recipe.columns],
        "left_out": [[str(name), reason] for name, reason in recipe.left_out.items()],
        "missing": recipe.missing,
        "medians": None if recipe.medians is None else recipe.medians.tolist(),
        "low": recipe.low.tolist(),
        "high": recipe.high.tolist(),
        "scaling": recipe.scaling,
        "offset": recipe.offset.tolist(),
        "divisor": recipe.divisor.tolist(),
        "centers": model._centers.tolist(),
        "sizes": model._sizes.tolist(),
        "withinss": model._withinss.tolist(),
        "radii": model._radii.tolist(),
        "totss": model.totss,
        "iterations": model.iterations,
        "converged": model.converged,
        "algorithm": model.algorithm,
    }
    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "sha256": _checksum(content),
        "model": content,
    }
    _write_atomically(Path(path).resolve(), json.dumps(document, indent=1, allow_nan=False) + "\n")


def _write_atomically(path: Path, text: str) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {str(path)!r}: its folder does not exist.")
    # A folder, because a temporary file would keep its owner-only permissions.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".pdcluster-") as folder:
        draft = Path(folder, path.name)
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path)


def load(path: str | os.PathLike[str]) -> KMeansModel[Any, Any]:
    """Read a model that `KMeansModel.save` wrote, exact to the bit. Nothing in it is executed.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or comes from a newer pdcluster.

    Examples
    --------
    >>> arrests = pdcluster.datasets.usarrests()
    >>> arrests.cluster.kmeans(4, scale=True).model.save("states.json")
    >>> pdcluster.load("states.json").predict(arrests.head(2)).to_dict()
    {'Alabama': 1, 'Alaska': 2}
    """
    name, data = repr(os.fspath(path)), Path(path).read_bytes()

    def damaged(sign: str) -> ValueError:
        return ValueError(
            f"{name} is damaged: {sign}. Restore it, or fit and save the model again."
        )

    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise damaged(f"it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f"{name} is not a model that pdcluster saved: it lacks the format's name.")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise damaged(f"its version is {version!r}")
    if version > _VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than this pdcluster reads "
            f"(up to {_VERSION}). Upgrade pdcluster."
        )
    if document.get("sha256") != _checksum(document.get("model")):
        raise damaged("its content does not match its checksum")
    try:
        return _model_from(document["model"])
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(f"a field is wrong ({error})") from None


def _model_from(content: dict[str, Any]) -> KMeansModel[Any, Any]:
    k, width = len(content["sizes"]), len(content["columns"])

    def array(key: str, *shape: int) -> Any:
        return np.array(content[key], np.float64).reshape(shape)

    if content["library"] not in ("pandas", "polars", "pyarrow") or not k * width:
        raise ValueError("library, sizes or columns")
    recipe = Recipe(
        columns=tuple(map(_decode_name, content["columns"])),
        left_out=dict(content["left_out"]),
        missing=content["missing"],
        medians=None if content["medians"] is None else array("medians", width),
        scaling=content["scaling"],
        **{key: array(key, width) for key in ("low", "high", "offset", "divisor")},
    )
    return KMeansModel(
        **{key: content[key] for key in ("totss", "iterations", "converged", "algorithm")},
        _library=content["library"],
        _recipe=recipe,
        _centers=array("centers", k, width),
        _sizes=array("sizes", k).astype(np.int64),
        _withinss=array("withinss", k),
        _radii=array("radii", k),
    )
