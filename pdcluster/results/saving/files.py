"""The envelope of a saved model: its format's name and version, and a checksum."""

import hashlib
import json
import os
import secrets
import shutil
from pathlib import Path
from typing import Any

VERSION = 2
_FORMATS = {1: "pdcluster.KMeansModel", 2: "pdcluster.Model"}


def _checksum(content: object) -> str:
    """Without it, one changed digit would load as a different model."""
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def write_model(path: str | os.PathLike[str], content: dict[str, Any]) -> None:
    document = {
        "format": _FORMATS[VERSION],
        "version": VERSION,
        "sha256": _checksum(content),
        "model": content,
    }
    write_text(path, json.dumps(document, allow_nan=False) + "\n")


def write_text(target: str | os.PathLike[str], text: str) -> None:
    """Whole or not at all."""
    path = Path(target).resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {str(path)!r}: its folder does not exist.")
    # Not through `tempfile`, whose files and folders hand on their owner-only permissions.
    draft = path.with_name(f".pdcluster-{secrets.token_hex(8)}")
    try:
        with draft.open("x", encoding="utf-8") as file:
            if path.is_file():
                shutil.copymode(path, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def damaged(path: str | os.PathLike[str], sign: str) -> ValueError:
    return ValueError(
        f"{os.fspath(path)!r} is damaged: {sign}. Restore it, or fit and save the model again."
    )


def read_model(path: str | os.PathLike[str]) -> tuple[int, Any]:
    """The file's version, and its checked content."""
    name = repr(os.fspath(path))
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") not in _FORMATS.values():
        raise ValueError(f"{name} is not a model that pdcluster saved: it lacks the format's name.")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise damaged(path, f"its version is {version!r}")
    if version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than this pdcluster reads "
            f"(up to {VERSION}). Upgrade pdcluster."
        )
    if document["format"] != _FORMATS[version]:
        raise damaged(path, f"its format is not that of version {version}")
    if document.get("sha256") != _checksum(document.get("model")):
        raise damaged(path, "its content does not match its checksum")
    return version, document["model"]
