"""What the server promises, whatever the page does."""

import json
import socket
import zipfile
from io import BytesIO
from pathlib import Path

import openpyxl
import pytest

from knn_excel.app import tabs
from knn_excel.templates import demo_bytes
from tests.app.books import as_csv, home_rows, shop_rows, write_book
from tests.app.client import order, served, soon
from tests.support import missing


@pytest.fixture(scope="module")
def shop(server, tab):
    return server.upload(tab, "shop.xlsx", demo_bytes())


@pytest.mark.parametrize("path", ["/", "/static/main.js", "/wrong/", "/wrong/tabs", "/%C3%A9/"])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_nothing_is_served_without_the_token(server, method, path):
    answer = server.ask(method, path)
    assert answer.status == 403
    assert server.root.strip("/").encode() not in answer.body + str(answer.headers).encode()


@pytest.mark.parametrize("host", ["elsewhere.test", "elsewhere.test:{port}", "127.0.0.1"])
def test_a_foreign_host_is_refused_even_with_the_token(server, host):
    assert server.ask("GET", "").status == 200
    assert server.ask("GET", "", Host=host.format(port=server.host.split(":")[1])).status == 403


@pytest.mark.parametrize("origin", ["http://elsewhere.test", "http://127.0.0.1:1", "null", None])
def test_a_request_from_another_site_is_refused(server, origin):
    assert server.ask("POST", "quit", Origin=origin).status == 403
    assert server.ask("GET", "", Origin=origin).status == (403 if origin else 200)


def test_it_listens_on_loopback_only(server):
    if not (sockets := Path("/proc/net/tcp")).exists():
        missing("/proc")
    port = f":{int(server.host.split(':')[1]):04X}"
    own = {line.split()[1] for line in sockets.read_text().splitlines()[1:]}
    loopback = socket.inet_aton("127.0.0.1")[::-1].hex().upper()
    assert {place for place in own if place.endswith(port)} == {loopback + port}


def test_the_page_may_load_nothing_from_elsewhere(server):
    policy = server.ask("GET", "").headers["Content-Security-Policy"]
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "'script'"}


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(server, tab):
    too_long = {"Content-Length": str(tabs.MOST_BYTES + 1)}
    assert server.ask("POST", f"{tab}/files?name=big.csv", **too_long).status == 413
    assert server.ask("GET", tab).status == 200


@pytest.mark.parametrize("asked", ["[]", "{", order("delete"), order(output="x"), order(k=5)])
def test_a_malformed_order_is_refused(server, shop, asked):
    assert server.ask("POST", f"{shop}/run", asked).status == 400


@pytest.mark.parametrize("setting", ["new", "data"])
def test_no_setting_is_opened_as_a_file(server, shop, tmp_path, setting):
    other = write_book(tmp_path / "other.xlsx", Data=shop_rows())
    view = server.work(shop, "run", **{setting: str(other)})
    assert "has no sheet, table or name" in view["error"]


def test_a_files_name_is_only_a_label(server, tab, tmp_path):
    other = write_book(tmp_path / "other.xlsx", Data=shop_rows())
    view = server.work(server.upload(tab, str(other), b" "), "read")
    assert view["error"].startswith('"other.xlsx" is empty')
    file = server.upload(tab, '..\\..\\가격 "A".csv', as_csv(home_rows()))
    assert server.work(file, "run")["download"] == '가격 "A".knn.xlsx'
    assert server.ask("GET", f"{file}/download").status == 200


def test_tabs_do_not_see_each_others_work_and_a_closed_one_keeps_nothing(server, tab, shop):
    other = server.tab()
    own = server.upload(other, "homes.csv", as_csv(home_rows()))
    server.work(own, "run")
    assert server.ask("GET", f"{own}/download").status == 200
    assert server.ask("GET", f"{own.replace(other, tab)}/download").status == 404
    assert server.ask("POST", f"{shop}/read", order(new_file=own)).status == 404
    server.json("DELETE", other)
    assert server.ask("GET", f"{own}/download").status == 404


def test_a_long_table_goes_to_the_page_a_few_rows_at_a_time(server, tab):
    rows = home_rows(100_000)
    file = server.upload(tab, "homes.csv", as_csv(rows))
    view = server.work(file, "read")
    assert [part["count"] for part in view["table"]["parts"]] == [100_000, 3]
    assert len(json.dumps(view)) < 5_000
    last = server.json("GET", f"{file}/read/parts/0/99995")[-1]
    assert last[:2] == ["100001", rows[100_000][0]]
    assert not list(server.folder.iterdir())
    server.json("DELETE", file)


def test_new_rows_may_come_from_another_upload(server, tab):
    header, *rows = home_rows()
    known = server.upload(tab, "sold.csv", as_csv([header, *rows[:60]]))
    new = server.upload(tab, "for sale.csv", as_csv([row[:3] for row in (header, *rows[60:])]))
    view = server.work(known, "run", new_file=new)
    assert [row[1] for row in view["table"]["parts"][0]["rows"]] == [row[0] for row in rows[60:]]


def test_results_of_the_same_name_all_reach_the_zip(server):
    tab = server.tab()
    for rows in (home_rows(), shop_rows()):
        server.work(server.upload(tab, "data.csv", as_csv(rows)), "run", k="3")
    with zipfile.ZipFile(BytesIO(server.ask("GET", f"{tab}/download").body)) as packed:
        books = {name: openpyxl.load_workbook(packed.open(name)) for name in packed.namelist()}
    corners = {name: book["data"]["A1"].value for name, book in books.items()}
    assert corners == {"data.knn.xlsx": "Home ID", "data.knn-2.xlsx": "Customer ID"}


def workers(server):
    """Return the process numbers of the server's workers."""
    lists = list(Path(f"/proc/{server.process.pid}/task").glob("*/children")) or missing("/proc")
    children = [child for path in lists for child in path.read_text().split()]
    return {child for child in children if b"spawn_main" in command_of(child)}


def command_of(process):
    try:
        return Path(f"/proc/{process}/cmdline").read_bytes()
    except OSError:
        return b""


def test_cancelling_ends_the_process_in_the_middle_of_a_read(tmp_path):
    with served(tmp_path) as server:
        tab = server.tab()
        long = server.upload(tab, "long.csv", as_csv(home_rows(10)) + b"\nH1,2.5,3.5,4" * 900_000)
        [worker] = workers(server)
        with server.send("POST", f"{long}/run", order(), Connection="close") as news:
            assert any(json.loads(line)["stage"] == "Reading" for line in news)
        assert soon(lambda: not command_of(worker))
        assert server.ask("GET", f"{long}/download").status == 404
        assert "Bought" in server.work(server.upload(tab, "a.xlsx", demo_bytes()), "run")["answer"]


@pytest.mark.parametrize("killed", [False, True])
def test_no_process_and_no_file_outlives_the_server(tmp_path, killed):
    with served(tmp_path) as server:
        server.work(server.upload(server.tab(), "homes.csv", as_csv(home_rows(30_000))), "read")
        [worker] = workers(server)
        server.process.kill() if killed else server.json("POST", "quit")
        assert (server.process.wait(20) == 0) != killed
        assert soon(lambda: not command_of(worker))
    assert not list(tmp_path.iterdir())


def test_the_server_ends_after_its_last_tab_but_not_on_a_reload():
    open_tabs = tabs.Tabs()
    open_tabs.close(open_tabs.open())
    open_tabs.age(tabs.RELOAD_SECONDS - 1)
    key = open_tabs.open()
    for _ in range(2):
        open_tabs.age(tabs.SILENT_SECONDS - 1)
        assert open_tabs[key]  # as the page's heartbeat does
    open_tabs.age(tabs.SILENT_SECONDS)
    assert not open_tabs.finished.is_set()
    open_tabs.age(tabs.RELOAD_SECONDS)
    assert open_tabs.finished.is_set()


def test_a_server_that_nobody_visits_ends():
    open_tabs = tabs.Tabs()
    open_tabs.age(tabs.FIRST_VISIT_SECONDS)
    assert open_tabs.finished.is_set()
