"""Making many independent copies of one value, quickly."""

import copyreg
import io
import mmap
import pickle
import random
import tempfile
import types
import weakref
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache, partial
from typing import Any

import numpy as np

from evaluations.sweeps.origins import OWN_PACKAGES, get_package, is_user_definition
from evaluations.sweeps.state.containers import find_copier, is_large_container
from evaluations.sweeps.state.slots import find_library_name

_LARGE_BUFFER_BYTES = 2**20
_GENERATOR_TYPES = (np.random.Generator, np.random.RandomState, random.Random)
_SHARED_TYPES = (type, types.ModuleType, types.FunctionType, types.LazyImportType, Enum, np.memmap)


class BulkStore:
    """What the snapshots of one state share: how to copy its large arrays and containers.

    Arrays are kept in a temporary file, so that a copy costs only the pages that it writes.
    """

    def __init__(self) -> None:
        self._file: Any = None
        self._offsets: dict[tuple[int, int], tuple[int, memoryview]] = {}
        self._copiers: dict[int, tuple[Any, Callable[[], Any] | None]] = {}

    def get_copier(self, container: Any) -> Callable[[], Any] | None:
        """Return the function that copies a large `container`, or None if it must be pickled."""
        if id(container) not in self._copiers:
            self._copiers[id(container)] = (container, find_copier(container))
        return self._copiers[id(container)][1]

    def add(self, buffer: memoryview) -> tuple[int, int]:
        """Store `buffer` unless it is stored already, and return its offset and size."""
        key = (np.frombuffer(buffer, np.uint8).ctypes.data, buffer.nbytes)
        if key not in self._offsets:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=-1)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            end = self._file.seek(0, io.SEEK_END)
            offset = self._file.seek(end + -end % mmap.ALLOCATIONGRANULARITY)
            self._file.write(buffer)
            self._file.flush()
            self._offsets[key] = (offset, buffer)  # holding it keeps its address from being reused
        return self._offsets[key][0], buffer.nbytes

    def map(self, offset: int, size: int) -> mmap.mmap:
        """Return a private, writable view of a stored buffer."""
        descriptor = self._file.fileno()
        return mmap.mmap(descriptor, size, access=mmap.ACCESS_COPY, offset=offset, trackfd=False)


class Snapshot:
    """The present state of a value, from which any number of deep copies can be made.

    The copies share what is immutable, and what cannot be copied: functions, classes, modules,
    trained models, JAX's arrays, open files and locks.

    Args:
        value: What to copy.
        bulk_store: Copies large arrays and containers. With None their items are left out, and
            the snapshot serves only for comparing `content`.
        replacements: By `id`, objects that the copies should have another object in place of.
    """

    def __init__(
        self, value: Any, bulk_store: BulkStore | None, replacements: Mapping[int, Any] = {}
    ) -> None:
        self._bulk_store = bulk_store
        self._buffers: list[memoryview | tuple[int, int]] = []
        stream = io.BytesIO()
        pickler = _Pickler(stream, pickle.HIGHEST_PROTOCOL, buffer_callback=self._add_buffer)
        pickler.replacements = replacements
        pickler.bulk_store = bulk_store
        pickler.dump(value)
        self.generators = pickler.generators
        """The original random generators in the value."""
        pickler.dump(self.generators.copy())
        self.content = stream.getvalue()
        self._shared_objects = pickler.shared_objects
        self._copiers = pickler.copiers

    def copy(self) -> tuple[Any, list[Any]]:
        """Return a copy of the value, and the copies of `generators` that it holds."""
        buffers = (
            self._bulk_store.map(*buffer)
            if isinstance(buffer, tuple) and self._bulk_store
            else buffer
            for buffer in self._buffers
        )
        unpickler = _Unpickler(io.BytesIO(self.content), buffers=buffers)
        unpickler.shared_objects = self._shared_objects
        unpickler.persistent_load = cache(lambda key: self._copiers[key]())  # type: ignore[method-assign]
        return unpickler.load(), unpickler.load()

    def _add_buffer(self, buffer: pickle.PickleBuffer) -> bool:
        """Return whether `buffer` is to be copied into the pickle."""
        view = buffer.raw()
        if view.nbytes < _LARGE_BUFFER_BYTES:
            return True
        if self._bulk_store:
            self._buffers.append(view if view.readonly else self._bulk_store.add(view))
        return False


def reseed_generator(generator: Any, seed: int) -> None:
    """Move `generator` to a stream that depends on both its present state and `seed`."""
    if isinstance(generator, random.Random):
        generator.seed(f"{generator.random()} {seed}")
        return
    entropy = np.random.SeedSequence([int.from_bytes(generator.bytes(16)), seed])
    if isinstance(generator, np.random.RandomState):
        generator.seed(entropy.generate_state(4))
    else:
        # Its state includes the seed sequence, from which `spawn` derives further generators.
        generator.bit_generator.__setstate__(type(generator.bit_generator)(entropy).__getstate__())


def _get_shared_object(index: int) -> Any:
    raise NotImplementedError("a placeholder, which _Unpickler replaces")


class _Pickler(pickle.Pickler):
    replacements: Mapping[int, Any]
    bulk_store: BulkStore | None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.shared_objects: list[Any] = []
        self.generators: list[Any] = []
        self.copiers: dict[int, Callable[[], Any]] = {}

    def persistent_id(self, value: Any) -> int | None:
        if not is_large_container(value):
            return None
        if self.bulk_store is None:
            return len(value)
        if (copier := self.bulk_store.get_copier(value)) is None:
            return None
        self.copiers[id(value)] = copier
        return id(value)

    def reducer_override(self, value: Any) -> Any:
        if value is _get_shared_object:
            return NotImplemented
        reduction = None
        if not _is_shared(value):
            reducer = copyreg.dispatch_table.get(type(value))
            try:
                reduction = reducer(value) if reducer else value.__reduce_ex__(5)
            except Exception:
                reduction = None
        if isinstance(reduction, tuple):
            if isinstance(value, _GENERATOR_TYPES):
                self.generators.append(value)
            return reduction
        self.shared_objects.append(self.replacements.get(id(value), value))
        return _get_shared_object, (len(self.shared_objects) - 1,)


class _Unpickler(pickle.Unpickler):
    shared_objects: list[Any]

    def find_class(self, module_name: str, name: str) -> Any:
        return self.shared_objects.__getitem__  # every other global is a shared object


def _is_shared(value: Any) -> bool:
    cls = type(value)
    if issubclass(cls, _SHARED_TYPES) or cls is object or hasattr(cls, "__del__"):
        return True
    if cls is types.BuiltinFunctionType:
        return isinstance(value.__self__, types.ModuleType | type | None)
    if cls in (types.MethodType, partial) or is_user_definition(cls):
        return False
    package = get_package(cls.__module__)
    if package in OWN_PACKAGES:
        # Only a model or a job can hold the user's mutable objects.
        return not (hasattr(cls, "fit") or hasattr(cls, "compute_results"))
    return package == "jaxlib" or hasattr(cls, "__get__") or bool(find_library_name(value))
