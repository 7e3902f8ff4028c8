"""Show the newest picture in a browser, as motion JPEG."""

import ipaddress
import socketserver
import threading
import time
from collections import deque
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

import cv2
import numpy as np

from kerasseg.errors import SettingError

_PAGE = b"""<!doctype html><meta name="viewport" content="width=device-width">
<title>kerasseg</title><body style="margin:0;background:#000">
<img src="stream" alt="Live overlay"
style="display:block;width:100vw;height:100vh;object-fit:contain">"""


class LiveView(socketserver.ThreadingTCPServer):
    """A server that runs inside a `with` block. A slow viewer skips pictures and delays nobody."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int) -> None:
        self._changed = threading.Condition()
        self._picture: np.ndarray | None = None
        self._times: deque[float] = deque(maxlen=30)
        self._closed = False
        try:
            super().__init__((host, port), _Handler)
        except (OSError, OverflowError) as error:
            raise SettingError(
                f"The live view cannot listen on {host}:{port} ({error}). Change --host or --port."
            ) from error
        address, port = self.socket.getsockname()
        self.url = f"http://{address}:{port}/"
        self.is_private = ipaddress.ip_address(address).is_loopback

    def __enter__(self) -> "LiveView":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def server_close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        super().server_close()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def show(self, picture: np.ndarray) -> None:
        with self._changed:
            self._picture = picture
            self._times.append(time.perf_counter())
            self._changed.notify_all()

    def after(self, seen: np.ndarray | None) -> tuple[np.ndarray | None, float]:
        """Wait for another picture than `seen`. Return it, or None at the end, and the FPS."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._picture is not seen)
            if self._closed:
                return None, 0
            span = self._times[-1] - self._times[0]
            return self._picture, (len(self._times) - 1) / span if span else 0


class _Handler(BaseHTTPRequestHandler):
    server: LiveView
    timeout = 30

    def handle(self) -> None:
        with suppress(ConnectionError, TimeoutError):
            super().handle()

    def do_GET(self) -> None:
        host = urlsplit(f"//{self.headers.get('Host', '')}").hostname or ""
        # A web page can point its own name at the loopback address, and must not see the video.
        if self.server.is_private and host not in ("localhost", self.connection.getsockname()[0]):
            self.send_error(HTTPStatus.FORBIDDEN, "Open this page as localhost")
        elif self.path == "/":
            self._start("text/html")
            self.wfile.write(_PAGE)
        elif self.path == "/stream":
            self._stream()
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _start(self, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Cache-Control", "no-store")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.end_headers()

    def _stream(self) -> None:
        self._start("multipart/x-mixed-replace; boundary=frame")
        picture, fps = self.server.after(None)
        while picture is not None:
            jpeg = _captioned_jpeg(picture, f"{fps:.1f} FPS")
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            self.wfile.write(head.encode() + jpeg + b"\r\n")
            picture, fps = self.server.after(picture)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not progress."""


def _captioned_jpeg(picture: np.ndarray, caption: str) -> bytes:
    bgr, scale = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), max(0.4, len(picture) / 600)
    (width, height), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    bgr[: 2 * height, : width + height] = 0
    corner = (height // 2, 3 * height // 2)
    cv2.putText(bgr, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (255,) * 3, 1, cv2.LINE_AA)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()
