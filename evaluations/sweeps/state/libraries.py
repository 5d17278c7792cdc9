"""The process-wide settings of libraries, which a script may have changed before a sweep."""

import decimal
import importlib
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from evaluations.sweeps.origins import get_module_namespace, is_user_definition
from evaluations.sweeps.state.slots import Slot

type Settings = dict[str, dict[str, Any]]
"""By library, the value of each setting that is not at its default."""

# JAX does not keep its defaults, so these are the flags that change what a program computes.
_JAX_DEFAULTS = {
    "jax_enable_x64": False,
    "jax_default_matmul_precision": None,
    "jax_default_prng_impl": "threefry2x32",
    "jax_threefry_partitionable": True,
    "jax_random_seed_offset": 0,
    "jax_random_normal_mode": "low",
    "jax_legacy_random_uniform": True,
    "jax_high_dynamic_range_gumbel": False,
    "jax_accurate_erf_inv": True,
    "jax_cpu_flush_subnormals": True,
    "jax_numpy_dtype_promotion": "standard",
    "jax_numpy_rank_promotion": "allow",
    "jax_disable_jit": False,
    "jax_debug_nans": False,
    "jax_debug_infs": False,
    "jax_optimization_level": "UNKNOWN",
    "jax_platforms": None,
    "jax_platform_name": "",
    "jax_num_cpu_devices": -1,
}
SETTER_NAMES = (
    {"config", "update"}, {"seterr"}, {"set_option"}, {"options"}, {"set_config"},
    {"set_default_dtype"}, {"getcontext"},
)  # fmt: skip
"""For each way of changing a setting, the names that code has to use."""
_MAX_PLAIN_ITEMS = 1000


class _Adapter(NamedTuple):
    get_defaults: Callable[[Any], dict[str, Any]]
    get_value: Callable[[Any, str], Any]
    set_value: Callable[[Any, str, Any], object]


def _get_jax_flag(jax: Any, name: str) -> Any:
    value = jax.config._read(name)
    return getattr(value, "value", value)


def _get_pandas_defaults(pandas: Any) -> dict[str, Any]:
    return {
        name: option.defval
        for name, option in pandas._config.config._registered_options.items()
        if name.startswith(("compute.", "future.", "mode.string_storage"))
        and name not in pandas._config.config._deprecated_options
    }


_ADAPTERS = {
    "jax": _Adapter(
        lambda jax: {
            name: value
            for name, value in _JAX_DEFAULTS.items()
            if name in jax.config._value_holders
        },
        _get_jax_flag,
        lambda jax, name, value: jax.config.update(name, value),
    ),
    "numpy": _Adapter(
        lambda _: {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"},
        lambda numpy, name: numpy.geterr()[name],
        lambda numpy, name, value: numpy.seterr(**{name: value}),
    ),
    "pandas": _Adapter(
        _get_pandas_defaults,
        lambda pandas, name: pandas.get_option(name),
        lambda pandas, name, value: pandas.set_option(name, value),
    ),
    "sklearn": _Adapter(
        lambda sklearn: sklearn._config._global_config,
        lambda sklearn, name: sklearn.get_config()[name],
        lambda sklearn, name, value: sklearn.set_config(**{name: value}),
    ),
    "torch": _Adapter(
        lambda _: {"dtype": "float32"},
        lambda torch, _: str(torch.get_default_dtype()).removeprefix("torch."),
        lambda torch, _, value: torch.set_default_dtype(getattr(torch, value)),
    ),
    "decimal": _Adapter(
        lambda _: {"prec": 28, "rounding": decimal.ROUND_HALF_EVEN},
        lambda _, name: getattr(decimal.getcontext(), name),
        lambda _, name, value: setattr(decimal.getcontext(), name, value),
    ),
}


def get_settings() -> Settings:
    """Return the settings of the imported libraries that are not at their defaults."""
    settings: Settings = {}
    for library, adapter in _ADAPTERS.items():
        if module := sys.modules.get(library):
            for name, default in adapter.get_defaults(module).items():
                if (value := adapter.get_value(module, name)) != default:
                    settings.setdefault(library, {})[name] = value
    return settings


def apply_settings(settings: Settings) -> None:
    """Give the libraries these `settings`, and put their others back to the defaults."""
    current_settings = get_settings()
    for library in settings.keys() | current_settings.keys():
        if settings.get(library) != current_settings.get(library):
            adapter = _ADAPTERS[library]
            module = importlib.import_module(library)
            for name, value in (adapter.get_defaults(module) | settings.get(library, {})).items():
                if adapter.get_value(module, name) != value:
                    adapter.set_value(module, name, value)


def list_library_slots(package: str) -> list[Slot]:
    """Return the public attributes of a library that a script could have set.

    They are plain data or the user's functions, in its imported modules and in the instances and
    classes that those define.
    """
    slots = []
    for module in _list_modules(package):
        if "._" in module.__name__:
            continue
        owners = [module] + [
            value
            for name, value in get_module_namespace(module).copy().items()
            if not name.startswith("_") and _is_settings_holder(value, module)
        ]
        slots += [
            Slot(owner, name)
            for owner in owners
            for name, value in vars(owner).copy().items()
            if not name.startswith("_") and (_is_plain_data(value) or _is_user_function(value))
        ]
    return slots


def clear_library_caches(package: str) -> None:
    """Clear the `functools` caches of a package's imported modules, which may hold old inputs."""
    for module in _list_modules(package):
        for value in get_module_namespace(module).copy().values():
            if hasattr(type(value), "cache_clear"):
                value.cache_clear()


def seed_global_generators(seed: int) -> None:
    """Seed the global random generators of Python, NumPy and PyTorch with a 32-bit `seed`."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextmanager
def preserve_global_generators() -> Iterator[None]:
    """Restore the states of the global random generators on exit."""
    torch = sys.modules.get("torch")
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    torch_state = torch.get_rng_state() if torch else None
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        if torch:
            torch.set_rng_state(torch_state)


def _list_modules(package: str) -> list[ModuleType]:
    return [
        module
        for name, module in sorted(sys.modules.items())
        if f"{name}.".startswith(f"{package}.")
        and isinstance(module, ModuleType)
        and module.__name__ == name
    ]


def _is_settings_holder(value: object, module: ModuleType) -> bool:
    cls = value if issubclass(type(value), type) else type(value)
    is_enum = hasattr(cls, "__members__")
    return cls.__module__ == module.__name__ and hasattr(value, "__dict__") and not is_enum


def _is_user_function(value: object) -> bool:
    return type(value) is FunctionType and is_user_definition(value)


def _is_plain_data(value: Any, depth: int = 3) -> bool:
    if type(value) in (type(None), bool, int, float, str):
        return True
    if type(value) not in (list, tuple, dict) or len(value) > _MAX_PLAIN_ITEMS or not depth:
        return False
    items = [*value, *value.values()] if type(value) is dict else value
    return all(_is_plain_data(item, depth - 1) for item in items)
