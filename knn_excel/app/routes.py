"""The page's requests. Tabs and files go by random keys, and nothing here opens a file by name."""

import json
import mimetypes
import zipfile
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, current_app, jsonify, request, send_file
from werkzeug.exceptions import HTTPException

from knn_excel import templates
from knn_excel.api.files import numbered
from knn_excel.app.guard import guard
from knn_excel.app.orders import Order, Upload
from knn_excel.app.tabs import MOST_BYTES, File, Tab, Tabs
from knn_excel.app.views import Json, View
from knn_excel.errors import KnnError
from knn_excel.settings import EVERY_VERB, SETTINGS

_FILE = "/tabs/<tab>/files/<key>"
_VIEW = f"{_FILE}/<any(read, run):action>"
_FORM_FIELDS = ("name", "label", "topic", "help", "default", "choices", "placeholder", "verbs")

page = Blueprint("page", __name__)


def make_app(tabs: Tabs, host: str, token: str) -> Flask:
    # Windows' registry may call these plain text, which a browser would refuse to run.
    for kind, suffix in (("javascript", ".js"), ("css", ".css"), ("html", ".html")):
        mimetypes.add_type(f"text/{kind}", suffix)
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config |= {"MAX_CONTENT_LENGTH": MOST_BYTES, "TABS": tabs}
    guard(app, host, token)
    app.register_blueprint(page, url_prefix=f"/{token}")
    app.register_error_handler(KnnError, lambda error: _plain(str(error), 400))
    app.register_error_handler(HTTPException, lambda error: _plain(error.description, error.code))
    # A key or a position that is not there, or not in this tab.
    app.register_error_handler(LookupError, lambda _: _plain("That is no longer here.", 404))
    return app


def _plain(text: str, status: int) -> Response:
    return Response(text, status, mimetype="text/plain")


def _tabs() -> Tabs:
    return current_app.config["TABS"]


def _view(tab: str, key: str, action: str) -> View:
    return _tabs()[tab].files[key].views[action]


@page.get("/")
def index() -> Response:
    return current_app.send_static_file("index.html")


@page.post("/tabs")
def open_tab() -> Json:
    form = [{name: getattr(item, name) for name in _FORM_FIELDS} for item in SETTINGS.values()]
    return {"tab": _tabs().open(), "settings": form, "mostBytes": MOST_BYTES}


@page.get("/tabs/<tab>")
def keep_tab(tab: str) -> Json:
    return {"files": len(_tabs()[tab].files)}


@page.delete("/tabs/<tab>")
def close_tab(tab: str) -> Json:
    _tabs().close(tab)
    return {}


@page.post("/quit")
def quit_server() -> Response:
    response = jsonify({})
    response.call_on_close(_tabs().finished.set)
    return response


@page.post("/tabs/<tab>/files")
def add_file(tab: str) -> Json:
    (own := _tabs()[tab]).check_room(request.content_length or 0)
    return _added(own, Upload.of(request.args.get("name", ""), request.get_data()))


@page.post("/tabs/<tab>/example")
def add_example(tab: str) -> Json:
    (own := _tabs()[tab]).check_room(0)
    return _added(own, Upload.of(templates.DEMO_NAME, templates.demo_bytes()))


def _added(tab: Tab, upload: Upload) -> Json:
    tab.files[upload.key] = File(upload)
    return {"key": upload.key, "name": upload.name}


@page.delete(_FILE)
def remove_file(tab: str, key: str) -> Json:
    del _tabs()[tab].files[key]
    return {}


@page.post(_VIEW)
def work(tab: str, key: str, action: str) -> Response:
    """Answer with a line of JSON for each piece of news. A page that hangs up has cancelled."""
    own, asked = _tabs()[tab], request.get_json()
    if not _is_an_order(asked):
        abort(400)
    new = own.files[asked["newFile"]].upload if asked.get("newFile") else None
    order = Order(action, asked["verb"], own.files[key].upload, asked["edits"], new)

    def lines() -> Iterator[str]:
        with closing(own.work(order)) as news:
            yield from (json.dumps(item) + "\n" for item in news)

    return Response(lines(), mimetype="application/x-ndjson")


def _is_an_order(asked: Any) -> bool:
    match asked:
        case {"verb": verb, "edits": dict(edits), "newFile": str() | None} if verb in EVERY_VERB:
            return all(name in SETTINGS and isinstance(v, str | list) for name, v in edits.items())
    return False


@page.get(f"{_VIEW}/parts/<int:part>/<int:start>")
def rows(tab: str, key: str, action: str, part: int, start: int) -> list[list[str]]:
    return _view(tab, key, action).grids[part].page(start)


@page.get(f"{_VIEW}/under/<int:position>")
def neighbors(tab: str, key: str, action: str, position: int) -> Json:
    return _view(tab, key, action).under(position)


@page.get(f"{_VIEW}/under/<int:position>/parts/<int:part>/<int:start>")
def more_neighbors(
    tab: str, key: str, action: str, position: int, part: int, start: int
) -> list[list[str]]:
    return _view(tab, key, action).grids_under(position)[part].page(start)


@page.get(f"{_FILE}/download")
def download(tab: str, key: str) -> Response:
    return _attachment(*_view(tab, key, "run").download or abort(404))


@page.get("/tabs/<tab>/download")
def download_all(tab: str) -> Response:
    views = [file.views.get("run") for file in list(_tabs()[tab].files.values())]
    packed, taken = BytesIO(), set[str]()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in (view.download for view in views if view and view.download):
            name = next(p.name for p in numbered(Path(name)) if p.name.casefold() not in taken)
            taken.add(name.casefold())
            archive.writestr(name, content)
    return _attachment("knn-results.zip", packed.getvalue())


def _attachment(name: str, content: bytes) -> Response:
    kind = "application/octet-stream"
    return send_file(BytesIO(content), kind, as_attachment=True, download_name=name)
