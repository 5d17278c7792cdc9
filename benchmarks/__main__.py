"""`python -m benchmarks [NAME ...]` prints one Markdown table for each benchmark."""

import sys
from importlib import import_module

NAMES = (
    "features",
    "networks",
    "grammars",
    "learners",
    "decomposition",
    "capacity",
    "words",
    "sensitivity",
    "reasoning",
    "relations",
    "codes",
    "fitting",
    "sweeps",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        if name not in NAMES:
            sys.exit(f"unknown benchmark {name!r}; expected some of: {', '.join(NAMES)}")
        print(f"\n## {name}\n", flush=True)
        import_module(f"benchmarks.{name}").main()
