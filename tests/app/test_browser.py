"""The page in headless Chromium, used as a person would use it."""

import json
import re
import zipfile

import openpyxl
import pytest

from knn_excel.settings import settings_of
from tests.app.books import as_csv, home_rows, shop_rows, write_book
from tests.app.client import served
from tests.support import missing, needs

try:
    from playwright.sync_api import expect, sync_playwright
except ImportError:
    missing("playwright")

expect.set_options(timeout=30_000)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-component-update", "--disable-sync"]
MARKUP = '<img src=x onerror="document.title=1"><b>'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs("chromium"), args=QUIET)


@pytest.fixture
def page(browser, server, tab):
    """Any script error, broken policy or request to another place fails the test."""
    page, faults, requests = browser.new_page(), [], []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(server.address)
    expect(button(page, "Choose files")).to_be_enabled()
    yield page
    page.goto("about:blank")
    page.close()
    assert not faults
    assert all(url.startswith(server.address) for url in requests)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def add(page, *paths):
    with page.expect_file_chooser() as chooser:
        page.locator("#choose").click()
    chooser.value.set_files(paths)
    expect(page.locator("#table-body")).to_be_visible()


def run(page):
    page.locator("#run").click()
    expect(page.locator("#run")).to_have_text("Run again")


def downloaded(page, folder, link="#download"):
    with page.expect_download() as download:
        page.locator(link).click()
    download.value.save_as(path := folder / "downloads" / download.value.suggested_filename)
    return path


def lines(box):
    rows = box.locator("tr:has(> th[scope=row])").all_inner_texts()
    return [[cell.strip() for cell in row.split("\t")] for row in rows]


def cells(path, sheet):
    return list(openpyxl.load_workbook(path, data_only=True)[sheet].values)


def test_from_upload_to_download_it_gives_the_command_lines_predictions(page, knn, tmp_path):
    book = write_book(tmp_path / "shop.xlsx", Data=shop_rows())
    record = json.loads(knn("predict", book, "--json").out)
    add(page, book)
    assert [row[1] for row in lines(page.locator(".marked"))] == [r[0] for r in shop_rows()[-5:]]
    run(page)
    wanted = [[str(p["row"]), p["id"], p["prediction"]] for p in record["predictions"]]
    assert [row[:3] for row in lines(page.locator("#result"))] == wanted
    expect(page.locator("#answer")).to_have_text(record["summary"][0])
    shown = [float(text[:-1]) / 100 for text in page.locator(".score strong").all_inner_texts()]
    score = record["score"]
    assert (shown[0], shown[-1]) == pytest.approx((score["value"], score["baseline"]), abs=1e-3)
    assert page.locator(".chart circle").count() == len(record["k_accuracy"])

    page.locator(".opens").nth(1).click()
    expect(page.locator(".neighbors p")).to_have_text(record["predictions"][1]["why"])
    neighbors = [neighbor["id"] for neighbor in record["predictions"][1]["neighbors"]]
    assert [row[1] for row in lines(page.locator(".neighbors"))[1:]] == neighbors[:10]

    saved = downloaded(page, tmp_path)
    assert saved.name == "shop.knn.xlsx"
    for sheet in ("Data", "KNN Summary", "KNN Predictions", "KNN Neighbors"):
        assert cells(saved, sheet) == cells(record["output"], sheet)


def test_ticks_and_settings_mean_what_the_flags_mean(page, knn, tmp_path):
    header, *rows = home_rows(new=25)
    book = write_book(tmp_path / "homes.xlsx", Data=[(*header[:2], "Age, years", "Price"), *rows])
    flags = ("--ignore", "Age, years", "--k", "12", "--metric", "manhattan")
    record = json.loads(knn("predict", book, "--json", *flags).out)
    add(page, book)
    page.get_by_label("Compare rows on Age, years").uncheck()
    page.locator("summary").click()
    labels = [setting.label for setting in settings_of("predict")]
    assert page.locator("#settings label:visible").all_inner_texts() == labels
    page.locator("#setting-metric").select_option("manhattan")
    page.locator("#setting-k").fill("12")
    run(page)
    assert cells(downloaded(page, tmp_path), "KNN Neighbors") == cells(
        record["output"], "KNN Neighbors"
    )
    page.locator("#result").get_by_role("button", name="next page").click()
    expect(page.locator(".opens th").first).to_have_text("72")
    page.locator(".opens").first.click()
    page.locator(".neighbors").get_by_role("button", name="next page").click()
    last = record["predictions"][10]["neighbors"][-1]
    expect(page.locator(".neighbors tr").last).to_contain_text(last["id"])

    page.get_by_label("Compare rows on Home ID").check()
    expect(page.locator("#note-0")).to_have_text("category")
    expect(page.get_by_label("Compare rows on Age, years")).not_to_be_checked()
    expect(page.locator("#stale")).to_be_visible()


def test_a_bad_file_shows_the_command_lines_message_and_the_page_goes_on(page, knn, tmp_path):
    (bad := tmp_path / "broken.xlsx").write_bytes(b"PK\x03\x04 and no more")
    add(page, bad)
    expect(page.locator("#table-problem p").first).to_have_text(knn("predict", bad.name).err)
    add(page, write_book(tmp_path / "shop.xlsx", Data=shop_rows()))
    expect(page.locator("#place")).to_contain_text("shop.xlsx")
    page.locator("summary").click()
    page.locator("#setting-k").fill("500")
    page.locator("#run").click()
    message = knn("predict", "shop.xlsx", "--k", "500").err
    expect(page.locator("#run-problem p").first).to_have_text(message)
    button(page, "Undo my changes").click()
    run(page)


def test_markup_in_cells_headers_and_names_stays_text(page, tmp_path):
    header, *rows = shop_rows()
    rows = [(MARKUP + row[0], *row[1:3], MARKUP + row[3] if row[3:] else None) for row in rows]
    book = write_book(tmp_path / "shop.xlsx", **{"<i>": [(*header[:3], MARKUP), *rows]})
    upload = {"name": f"{MARKUP}.xlsx", "mimeType": "text/plain", "buffer": book.read_bytes()}
    add(page, upload)
    run(page)
    page.locator(".opens").first.click()
    for place in ("#files", "#place", "#target", "#preview", "#answer", ".neighbors", "#download"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.locator("main img, main b, main i").count() == 0
    assert page.title() == "KNN for Excel"


def test_the_table_and_the_target_can_be_picked_when_neither_is_clear(page, tmp_path):
    header, *rows = home_rows()
    unclear = [header, *rows[:-3], *((*row[:2], None, None) for row in rows[-3:])]
    add(page, write_book(tmp_path / "two.xlsx", North=home_rows(61), Homes=unclear))
    expect(page.locator("#table-problem")).to_contain_text("--data")
    page.get_by_label("Sheet or table").select_option("Homes")
    page.locator("#table-problem").get_by_role("button", name="--target").click()
    expect(page.get_by_label("Column to predict")).to_be_focused()
    page.get_by_label("Column to predict").select_option("Price")
    expect(page.locator("#table-problem")).to_be_empty()
    run(page)
    expect(page.locator("#answer")).to_contain_text("Price is predicted for 3 new rows")


def test_a_workbooks_own_settings_are_shown_obeyed_and_can_be_set_aside(page, knn, tmp_path):
    knn("predict", write_book(tmp_path / "shop.xlsx", Data=shop_rows()), "--k", "2")
    add(page, tmp_path / "shop.knn.xlsx")
    expect(page.locator("#stored")).to_contain_text("k = 2")
    run(page)
    expect(page.locator(".story")).to_contain_text("the 2 most similar")
    page.locator("summary").click()
    page.locator("#setting-k").fill("")
    page.keyboard.press("Enter")
    expect(page.locator("#stored")).to_be_hidden()
    run(page)
    expect(page.locator(".story")).not_to_contain_text("the 2 most similar")


def test_several_dropped_files_run_together_and_a_bad_one_stops_no_other(page, tmp_path):
    texts = {"a.csv": as_csv(home_rows(40)), "b.csv": b"", "c.csv": as_csv(home_rows(50))}
    carried = page.evaluate_handle(
        """(texts) => {
            const carried = new DataTransfer();
            for (const name in texts) carried.items.add(new File([texts[name]], name));
            return carried;
        }""",
        {name: text.decode() for name, text in texts.items()},
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": carried})
    page.get_by_label("Compare rows on Age").uncheck()
    button(page, "Use these choices for every file").click()
    button(page, "Run all 3 files").click()
    expect(page.locator("#files span")).to_have_text(["done", "problem", "done"])
    page.get_by_role("button", name="c.csv done").click()
    expect(page.locator(".story")).to_contain_text("of 50 labeled rows, compared on Area.")
    with zipfile.ZipFile(downloaded(page, tmp_path, "#download-all")) as packed:
        assert packed.namelist() == ["a.knn.xlsx", "c.knn.xlsx"]


@pytest.mark.parametrize(
    ("verb", "job"), [("similar", "Find similar rows"), ("fill", "Fill blanks")]
)
def test_similar_and_fill_give_the_command_lines_workbook(page, knn, tmp_path, verb, job):
    book = write_book(tmp_path / "homes.xlsx", Data=home_rows())
    record = json.loads(knn(verb, book, "--json").out)
    add(page, book)
    page.get_by_label(job).check()
    run(page)
    expect(page.locator("#answer")).to_have_text(record["summary"][0])
    page.locator(".opens").first.click()
    expect(page.locator(".neighbors tr").last).to_contain_text(re.compile(r"H\d{6}"))
    saved = downloaded(page, tmp_path)
    for sheet in openpyxl.load_workbook(record["output"]).sheetnames:
        assert cells(saved, sheet) == cells(record["output"], sheet)


def test_rows_can_be_paged_during_a_run_and_the_run_cancelled(page, tmp_path):
    (book := tmp_path / "homes.csv").write_bytes(as_csv(home_rows(100_000, 50_000)))
    add(page, book)
    page.locator("#run").click()
    page.get_by_label("Labeled rows: page").fill("20,000")
    page.keyboard.press("Enter")
    expect(page.locator("#preview")).to_contain_text("H099999")
    button(page, "Cancel").click()
    expect(page.locator("#run")).to_be_focused()
    expect(page.locator("#download")).to_be_hidden()
    assert page.locator("td").count() < 100


def test_a_cancelled_read_can_be_taken_up_again_and_a_file_removed(page):
    page.route("**/read", lambda held: None, times=1)
    page.locator("#example").click()
    button(page, "Cancel").click()
    expect(page.locator("#table-problem")).to_contain_text("cancelled")
    button(page, "bag-shop.xlsx").click()
    expect(page.locator("#preview table")).to_be_visible()
    button(page, "Remove bag-shop.xlsx").click()
    expect(button(page, "Choose files")).to_be_focused()
    expect(page.locator("#table-body")).to_be_hidden()


def test_it_works_by_keyboard_and_every_control_has_a_name(page):
    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#example")
    page.keyboard.press("Enter")
    expect(page.locator("#preview table")).to_be_visible()
    tab_to("#column-1")
    page.keyboard.press("Space")
    expect(page.locator("#note-1")).to_contain_text("--ignore")
    expect(page.locator("#column-1")).to_be_focused()
    tab_to("#run")
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_be_focused()
    tab_to(".opens button")
    page.keyboard.press("Enter")
    expect(page.locator(".neighbors table")).to_be_visible()
    page.locator("summary").press("Enter")
    with page.expect_download():
        tab_to("#download")
        page.keyboard.press("Enter")
    spoken = page.locator("body").aria_snapshot()
    controls = re.findall(r"- '?(?:button|checkbox|combobox|textbox|radio|link|img)\b(.*)", spoken)
    assert len(controls) > 40 and all(control.startswith(' "') for control in controls)


def test_quit_ends_the_server_and_the_other_tab_says_so(browser, tmp_path):
    with served(tmp_path) as server, browser.new_context() as window:
        first, second = window.new_page(), window.new_page()
        first.goto(server.address)
        button(first, "Try a made-up example").click()
        expect(first.locator("#preview table")).to_be_visible()
        second.goto(server.address)
        expect(button(second, "Choose files")).to_be_enabled()
        expect(second.locator("#files li")).to_have_count(0)
        button(second, "Quit").click()
        assert server.process.wait(20) == 0
        first.locator("#run").click()
        for page in (first, second):
            expect(page.get_by_role("heading", name="has ended")).to_be_visible()
