import http.client
import io
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

from kerasseg import SettingError
from kerasseg.runtime.live import LiveView


def get(view, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(view.url).netloc, timeout=30)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


def next_picture(stream):
    assert stream.readline() == b"--frame\r\n"
    length = int(http.client.parse_headers(stream)["Content-Length"])
    return np.asarray(Image.open(io.BytesIO(stream.read(length + 2))))


def test_a_browser_gets_the_newest_picture_with_a_caption():
    with LiveView("127.0.0.1", 0) as view:
        assert b'<img src="stream"' in get(view, "/").read()
        for colour in ((0, 0, 0), (200, 100, 0)):
            view.show(np.full((120, 160, 3), colour, np.uint8))
        stream = get(view, "/stream")
        picture = next_picture(stream)
        np.testing.assert_allclose(picture[100, 100], (200, 100, 0), atol=3)
        assert picture[:14, :50, 2].max() > 150
        view.show(np.zeros((120, 160, 3), np.uint8))
        assert next_picture(stream)[100, 100].max() < 3
    assert stream.read() == b""


def test_a_private_view_answers_to_its_own_name_only():
    with LiveView("127.0.0.1", 0) as view:
        assert get(view, "/", Host="localhost:9000").status == 200
        assert get(view, "/stream", Host="elsewhere.example").status == 403
        with pytest.raises(SettingError, match="--port"):
            LiveView("127.0.0.1", urlsplit(view.url).port)
