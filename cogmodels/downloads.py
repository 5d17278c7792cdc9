"""Public data, fetched on first use and checked against its checksum."""

import hashlib
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from cogmodels.caching import Cache, cache_folder
from cogmodels.progress import progress

_RETRY_COUNT = 3


class Download(NamedTuple):
    """A public file.

    Attributes:
        name: The path of a substitute in the directory `COGMODELS_DATA`, which takes precedence.
            The substitute may have another format, so its checksum is not compared.
        url: The address of the file.
        sha256: The checksum of the file at `url`, in hexadecimal.
    """

    name: str
    url: str
    sha256: str

    def fetch(self) -> Path:
        """Return the file's local path, downloading it unless the cache has an intact copy.

        Raises:
            ValueError: If the cache is not writable, or if no attempt gives a file with `sha256`.
        """
        if (data := os.environ.get("COGMODELS_DATA")) and (Path(data) / self.name).exists():
            return Path(data) / self.name
        directory = cache_folder().absolute() / "downloads"
        target = directory / self.sha256[:8] / self.url.rpartition("/")[2]
        try:
            # Earlier releases stored the files for which they had no checksum in "unsummed".
            if (unverified := directory / "unsummed" / target.name).exists():
                with suppress(OSError):
                    target.parent.mkdir(exist_ok=True)
                    unverified.replace(target)
            if target.exists():
                if _compute_checksum(target) == self.sha256:
                    return target
                target.unlink(missing_ok=True)
            target.parent.mkdir(parents=True, exist_ok=True)
            self._download(target)
        except (OSError, ValueError) as error:
            # An error from requests is an OSError without errno; pooch drops a PermissionError's.
            if isinstance(error, PermissionError) or getattr(error, "errno", None):
                advice = "Set COGMODELS_CACHE to a writable directory with enough free space"
            else:
                advice = f"Try again, or download it yourself and save it unchanged as {target}"
            raise ValueError(f"cannot download {self.url}: {error}\n{advice}") from None
        return target

    def _download(self, target: Path) -> None:
        """Let pooch retry each failure, and create `target` only if the checksum matches."""
        import pooch

        def download_once(url: str, output_path: str, registry: pooch.Pooch) -> None:
            # A study downloads inside its first cell, while the sweep's own bar cannot advance.
            with (
                progress(f"downloading {target.name}", 0, "B", ignore_quiet=True) as bar,
                ExitStack() as responses,  # pooch leaves the socket of a failed response open.
            ):
                hooks = {"response": lambda response, **_: responses.enter_context(response)}
                downloader = pooch.HTTPDownloader(
                    _ProgressAdapter(bar), chunk_size=2**16, hooks=hooks
                )
                downloader(url, output_path, registry)

        pooch.Pooch(
            target.parent,
            base_url="",
            registry={target.name: self.sha256},
            urls={target.name: self.url},
            retry_if_failed=_RETRY_COUNT,
        ).fetch(target.name, downloader=download_once)


class _ProgressAdapter:
    """The progress interface of pooch, which ignores a tqdm bar with `total=0` as false."""

    def __init__(self, bar: tqdm) -> None:
        self._bar = bar
        self.total = 0
        bar.unit_scale = True

    def update(self, byte_count: int) -> None:
        self._bar.total = self.total
        self._bar.update(byte_count)

    def reset(self) -> None:
        """Close the bar. pooch calls this at the end, where tqdm's would leave a line at 0%."""
        self._bar.close()

    close = reset


def _compute_checksum(path: Path) -> str:
    """Return the file's SHA-256, which is cached until the file changes."""

    def compute_digest() -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    cache = Cache[bytes](
        "checksums", 1, lambda digest, file: file.write(digest), lambda f: f.read()
    )
    return cache.get([path], None, compute_digest).hex()
