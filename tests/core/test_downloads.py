import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from cogmodels import progress
from cogmodels.downloads import Download

CONTENT = bytes(range(256)) * 1024
ERROR_PAGE = b"<html>Please sign in to this network</html>"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serve `CONTENT` on the loopback interface, after one response for each of `failures`."""
    state = SimpleNamespace(failures=[], request_count=0, cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.request_count += 1
            failure = state.failures.pop(0) if state.failures else None
            if failure == "disconnect":
                return
            body = ERROR_PAGE if failure == "html" else CONTENT
            self.send_response(503 if failure == "unavailable" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write({"truncate": body[:1000], "unavailable": b""}.get(failure, body))

        def log_message(self, *arguments):
            pass

    monkeypatch.delenv("COGMODELS_DATA", raising=False)
    monkeypatch.setenv("COGMODELS_CACHE", str(state.cache))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        threading.Thread(target=http_server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{http_server.server_port}/articles.parquet"
        state.download = Download("corpus/a.txt.gz", url, hashlib.sha256(CONTENT).hexdigest())
        yield state
        http_server.shutdown()


@pytest.mark.parametrize("failure", ["disconnect", "truncate", "unavailable", "html"])
def test_a_failure_is_retried_and_the_result_is_cached(server, failure):
    server.failures = [failure] * 3
    assert server.download.fetch().read_bytes() == CONTENT
    assert server.download.fetch().read_bytes() == CONTENT
    assert server.request_count == 4


@pytest.mark.parametrize("failure", ["disconnect", "truncate", "unavailable", "html"])
def test_a_bad_response_is_not_stored_and_the_advice_works(server, failure):
    server.failures = [failure] * 4
    with pytest.raises(ValueError, match=r"(?s)cannot download.* as .*articles\.parquet$") as error:
        server.download.fetch()
    assert not [path for path in server.cache.rglob("*") if path.is_file()]
    advised_path = server.cache / str(error.value).rpartition(" unchanged as ")[2]
    advised_path.write_bytes(CONTENT)
    assert server.download.fetch() == advised_path
    assert server.request_count == 4


def test_a_corrupt_cached_file_is_replaced(server):
    server.download.fetch()
    server.download.fetch().write_bytes(CONTENT[::-1])
    assert server.download.fetch().read_bytes() == CONTENT


@pytest.mark.parametrize(("content", "request_count"), [(CONTENT, 0), (ERROR_PAGE, 1)], ids=[0, 1])
def test_a_file_cached_without_a_checksum_is_verified(server, content, request_count):
    old_path = server.cache / "downloads/unsummed/articles.parquet"
    old_path.parent.mkdir(parents=True)
    old_path.write_bytes(content)
    assert server.download.fetch().read_bytes() == CONTENT
    assert (server.request_count, old_path.exists()) == (request_count, False)


def test_progress_is_shown_even_inside_a_sweep(server, monkeypatch, capsys):
    bar_type = progress._ProgressBar
    immediate = {"delay": 0, "mininterval": 0, "miniters": 1}
    monkeypatch.setattr(progress, "_ProgressBar", lambda **kwargs: bar_type(**kwargs | immediate))
    server.failures = ["truncate"]
    with progress.quiet():
        server.download.fetch()
    assert "downloading articles.parquet:  50%" in capsys.readouterr().err


def test_an_unwritable_cache_is_named(server):
    server.cache.touch()
    with pytest.raises(ValueError, match="Set COGMODELS_CACHE to a writable"):
        server.download.fetch()
    assert server.request_count == 0
