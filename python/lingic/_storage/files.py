"""The files of `save` and `load`."""

import json
import os
import shutil
import uuid
from pathlib import Path

from lingic._discovery.bootstrap_result import BootstrapResult
from lingic._graphs.graph import CausalGraph
from lingic._storage.format import read_bootstrap, read_graph, write_bootstrap, write_graph
from lingic._storage.migration import upgrade_format_1

FORMAT = 2


def save(result: CausalGraph | BootstrapResult, path: str | os.PathLike[str]) -> None:
    content = (
        {"graph": write_graph(result)}
        if isinstance(result, CausalGraph)
        else {"bootstrap": write_bootstrap(result)}
    )
    text = json.dumps({"lingic_format": FORMAT, **content}, allow_nan=False, separators=(",", ":"))
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> CausalGraph | BootstrapResult:
    """Read a graph or a bootstrap result that `save` wrote. The file is JSON, and runs no code.

    Raises
    ------
    ValueError
        If the file is cut short or damaged, is in a newer format, or holds something else.
    """
    content = Path(path).read_bytes()
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError) as error:
        fault = (
            "is cut short or damaged"
            if b'{"lingic_format"'.startswith(content[:16]) or b"lingic_format" in content[:100]
            else "is not JSON, so not a lingic file"
        )
        raise ValueError(f"{path} {fault}: {error}") from error
    if not isinstance(stored, dict) or type(version := stored.get("lingic_format")) is not int or version < 1:
        raise ValueError(f"{path} is JSON, but not a lingic file: it has no lingic_format number")
    if version > FORMAT:
        raise ValueError(
            f"{path} is in the newer format {version}, and this lingic reads up to {FORMAT}. Upgrade lingic"
        )
    try:
        if version == 1:
            upgrade_format_1(stored)
        return read_graph(stored["graph"]) if "graph" in stored else read_bootstrap(stored["bootstrap"])
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from error
