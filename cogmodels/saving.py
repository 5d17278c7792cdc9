"""One file format for everything that can be saved: npz arrays under a JSON header."""

import json
import zipfile
import zlib
from abc import ABC, abstractmethod
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from cogmodels import archives, subclasses
from cogmodels.files import FilePath, replacing

FORMAT_VERSION = 1
_ENTRY_POINT_GROUP = "cogmodels.saved"

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


class Saveable(ABC):
    """An object that `load` can open again. `kind` is its name among the entry points."""

    kind: ClassVar[str]

    @abstractmethod
    def _stored(self) -> tuple[Header, Arrays]: ...

    @classmethod
    @abstractmethod
    def _restored(cls, header: Header, arrays: Arrays) -> Self: ...

    def save(self, path: FilePath) -> None:
        """Write to exactly this path, replacing what is there only once the file is whole."""
        header, arrays = serialise_object(self)
        text = json.dumps({"version": FORMAT_VERSION, **header}, default=np.generic.item)
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, header=np.array(text), **arrays)


def serialise_object(instance: Saveable, prefix: str = "attribute.") -> tuple[Header, Arrays]:
    """Return the header and arrays of `instance`.

    An instance of a user's subclass is stored as its registered base class, with the name of the
    subclass and the attributes that it adds. The names of added arrays start with `prefix`.
    """
    cls = type(instance)
    registered = entry_points(group=_ENTRY_POINT_GROUP)
    base: Any = next(
        (
            parent
            for parent in cls.__mro__
            if vars(parent).get("kind") in registered.names
            and registered[vars(parent)["kind"]].load() is parent
        ),
        None,
    )
    if base is None:
        raise ValueError(
            f"cannot save a {cls.__name__}, which load could not open; derive it from a class in "
            f"the entry-point group {_ENTRY_POINT_GROUP}, or register it there"
        )
    if cls is base:
        content, arrays = instance._stored()
        return {"kind": base.kind, "content": content}, arrays
    attributes = subclasses.get_attributes(instance)
    base_instance = object.__new__(base)
    vars(base_instance).update(attributes)
    content, arrays = base_instance._stored()
    base_names = vars(base._restored(dict(content), dict(arrays)))
    added = {name: value for name, value in attributes.items() if name not in base_names}
    values, extra_arrays = subclasses.serialise_attributes(cls, added, prefix)
    header = {"kind": base.kind, "content": content, "class": subclasses.describe_class(cls)}
    return header | {"attributes": values}, arrays | extra_arrays


def deserialise_object(header: Header, arrays: Arrays, prefix: str = "attribute.") -> Any:
    """Invert `serialise_object`."""
    base = entry_points(group=_ENTRY_POINT_GROUP)[header["kind"]].load()
    base_arrays = {name: array for name, array in arrays.items() if not name.startswith(prefix)}
    base_instance = base._restored(header["content"], base_arrays)
    if "class" not in header:
        return base_instance
    instance = object.__new__(subclasses.find_subclass(base, **header["class"]))
    for name, value in vars(base_instance).items():
        object.__setattr__(instance, name, value)
    subclasses.restore_attributes(instance, header["attributes"], arrays)
    return instance


def sparse_arrays(name: str, matrix: Any) -> Arrays:
    """A CSR matrix as the arrays of a saved file."""
    parts = ("data", "indices", "indptr", "shape")
    return {f"{name}.{part}": np.asarray(getattr(matrix, part)) for part in parts}


def sparse_matrix(name: str, arrays: Arrays) -> Any:
    from scipy import sparse

    layout = tuple(arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr"))
    matrix = sparse.csr_array(layout, shape=tuple(arrays[f"{name}.shape"]))
    matrix.check_format(full_check=True)  # compiled loops trust the indices
    return matrix


def is_saved(path: FilePath) -> bool:
    return "header.npy" in archives.members(path)


def load_as(path: FilePath, expected: type, description: str) -> Any:
    if not isinstance(found := load(path), expected):
        raise ValueError(f"{path} holds a {found.kind}, not {description}")
    return found


def load(path: FilePath) -> Any:
    """Open anything written by a `save` method. No code in the file is ever run."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            arrays = dict(archive)
        header = json.loads(str(arrays.pop("header")))
        version, kind = header["version"], header["kind"]
        if version == FORMAT_VERSION and kind in entry_points(group=_ENTRY_POINT_GROUP).names:
            return deserialise_object(header, arrays)
    except subclasses.UndefinedClassError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror or error}") from None
    except (
        ValueError, KeyError, TypeError, AttributeError, EOFError, RuntimeError, zipfile.BadZipFile,
        zlib.error,
    ) as error:  # fmt: skip
        raise ValueError(f"{path} is damaged, or was not saved by cogmodels ({error})") from None
    raise ValueError(
        f"{path} holds a {kind!r} in format version {version}, which this release cannot open "
        f"(it reads version {FORMAT_VERSION}); upgrade cogmodels"
    )
