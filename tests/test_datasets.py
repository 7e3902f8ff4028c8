"""Downloads, from a server on loopback."""

import functools
import http.server
import os
import threading
import zipfile
from dataclasses import replace

import pytest
from support import ROOT, kerasseg_command

import kerasseg
from kerasseg.datasets import KVASIR_SEG, content_digest


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Give a function that puts a folder's archive on the mirror."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("KERASSEG_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("KERASSEG_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever).start()

        def pack(folder, others=()):
            with zipfile.ZipFile(tmp_path / "kvasir-seg.zip", "w") as archive:
                for path in folder.glob("*/*"):
                    archive.write(path, f"Kvasir-SEG/{path.relative_to(folder)}")
                for name in others:
                    archive.writestr(name, "other")
            return tmp_path / "kvasir-seg.zip"

        yield pack
        server.shutdown()


def test_only_the_pictures_are_unpacked_and_only_once(serve, lesions, tmp_path, capsys):
    archive = serve(lesions, ["../../../escaped.txt", "images/../../x.jpg", "/boxes.json"])
    published = replace(KVASIR_SEG, digest=content_digest(lesions))
    folder = published.fetch()
    assert "research and education only" in capsys.readouterr().err
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 81
    archive.unlink()
    assert len(kerasseg.load_dataset(published.fetch())) == 40
    (folder / "masks/case_000.png").unlink()
    with pytest.raises(kerasseg.DataError, match="has changed"):
        published.fetch()


def test_a_bad_download_leaves_nothing(serve, lesions, tmp_path):
    def refused(published, cause):
        with pytest.raises(kerasseg.DataError, match=f"{cause}.*--data"):
            published.fetch()
        assert not os.listdir(tmp_path / "cache/datasets")

    refused(KVASIR_SEG, "404")
    archive = serve(lesions)
    refused(KVASIR_SEG, "not the published ones")
    refused(replace(KVASIR_SEG, most_bytes=1000), "too large")
    archive.write_bytes(archive.read_bytes()[:5000])
    refused(KVASIR_SEG, "not a zip file")


@pytest.mark.full
def test_the_papers_recipe_fetches_kvasir_seg(serve, real_data, tmp_path):
    serve(real_data / "kvasir-seg")
    settings = "--set=size=32", "--set=epochs=1", "--set=batch_size=32", "--stop-after=train"
    done = kerasseg_command("fit", ROOT / "recipes/bisenet_kvasir.py", *settings, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "above 127 is polyp" in done.stderr
    assert "split 700/150/150" in done.stderr
