import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest

from kg.errors import InputError
from lm import datasets
from lm.datasets import Dataset, Entry, catalogue, dataset_file, dataset_files

TOY = Dataset("toy", "Two files", "Nobody", "CC0", "Type it in.")


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A loopback server in GitHub's place, and an empty cache."""
    served = tmp_path / "served"
    served.mkdir()
    entries = {"toy/typed.txt": Entry(TOY, "", None)}
    for name in ("a+1.txt", "b.txt"):
        (served / name).write_text(name)
        entries[f"toy/{name}"] = Entry(TOY, hashlib.sha256(name.encode()).hexdigest(), name)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(datasets, "UPSTREAM", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(datasets, "catalogue", lambda: entries)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.delenv("EVENHAND_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield served
    server.shutdown()
    server.server_close()


def test_a_file_is_fetched_once_and_then_needs_no_server(upstream):
    assert [path.read_text() for path in dataset_files("toy/[ab]*.txt")] == ["a+1.txt", "b.txt"]
    (upstream / "b.txt").unlink()
    assert dataset_file("toy/b.txt").read_text() == "b.txt"


def test_a_damaged_cached_file_is_fetched_again(upstream):
    dataset_file("toy/b.txt").write_text("cut")
    assert dataset_file("toy/b.txt").read_text() == "b.txt"


def test_a_download_with_the_wrong_checksum_is_discarded(upstream, tmp_path):
    (upstream / "b.txt").write_text("something else")
    with pytest.raises(InputError, match="wrong checksum"):
        dataset_file("toy/b.txt")
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))


def test_a_failed_fetch_names_the_address_and_the_way_round(upstream):
    (upstream / "b.txt").unlink()
    with pytest.raises(InputError, match=r"Cannot fetch http://127.*b\.txt.*EVENHAND_DATA"):
        dataset_file("toy/b.txt")


def test_a_file_with_no_upstream_copy_says_how_to_make_it(upstream):
    with pytest.raises(InputError, match=r"no upstream copy.*Type it in"):
        dataset_file("toy/typed.txt")


def test_a_local_copy_is_used_instead_of_the_network(upstream, tmp_path, monkeypatch, caplog):
    (tmp_path / "local/toy").mkdir(parents=True)
    (tmp_path / "local/toy/b.txt").write_text("edited")
    monkeypatch.setenv("EVENHAND_DATA", str(tmp_path / "local"))
    monkeypatch.setattr(datasets.log, "propagate", True)
    assert dataset_files("toy/*") == [tmp_path / "local/toy/b.txt"]
    assert "differs from the published file" in caplog.text
    with pytest.raises(InputError, match=r"lacks toy/a\+1"):
        dataset_file("toy/a+1.txt")


def test_the_catalogue_describes_the_shared_copy(shared):
    for name, entry in catalogue().items():
        assert pooch.file_hash(shared / "datasets" / name) == entry.sha256, name
        assert entry.source or entry.dataset.recipe
