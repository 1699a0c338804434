"""Serving the page on this computer, for as long as it is wanted."""

import logging
import socket
import threading
from collections.abc import Callable
from secrets import token_urlsafe

from waitress import create_server

from knn_excel.app.routes import make_app
from knn_excel.app.tabs import MOST_BYTES, MOST_TABS, Tabs

_LOOPBACK = "127.0.0.1"
_TICK_SECONDS = 0.5


def serve(announce: Callable[[str], None]) -> None:
    """Pass the page's address to `announce`, and return once the page has been quit or left."""
    listener = socket.create_server((_LOOPBACK, 0))
    host, token, tabs = f"{_LOOPBACK}:{listener.getsockname()[1]}", token_urlsafe(24), Tabs()
    logging.getLogger("waitress").setLevel(logging.ERROR)
    server = create_server(
        make_app(tabs, host, token),
        sockets=[listener],
        threads=MOST_TABS + 4,
        max_request_body_size=MOST_BYTES + 1,
        recv_bytes=2**18,
        channel_request_lookahead=1,  # notices at once that a page has hung up
    )
    threading.Thread(target=server.run, daemon=True).start()
    try:
        announce(f"http://{host}/{token}/")
        while not tabs.finished.wait(_TICK_SECONDS):
            tabs.age(_TICK_SECONDS)
    finally:
        tabs.close_all()
