"""The report as a reader meets it, in headless Chromium."""

import os
import shutil
import unicodedata
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from apieval.reporting import html
from apieval.types import Cited, Item, Reply
from tests.reporting.results import questions, result

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
MARKUP = "</script><img src=x onerror=\"document.title='run'\"><b id=leak>&amp;<!--"
ITEMS = questions(15, ("지리", "역사"))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and fails the test on a script error, a policy violation or any request."""
    page, problems, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))

    def show(*results, text=True):
        path.write_bytes(html.render(results, text=text).encode())
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert not problems


@pytest.fixture(scope="module")
def three():
    cited = (Cited("Paper model", 0.7, "A paper, 5-shot"),)
    return [
        result("weak", ITEMS, ["A"] * 20 + ["B"] * 9 + ["글쎄요"], cost=0.5, cited=cited),
        result("strong", ITEMS, ["A"] * 3 + ["😀𠮷 B보다는... 정답은 B입니다."] * 27, cost=9),
        result("unpriced", ITEMS, ["A"] * 2 + ["C"] * 13 + ["B"] * 15, cost=None),
    ]


def leaders(page):
    return page.locator("#leaderboard bdi").all_inner_texts()


def test_the_leaderboard_sorts_and_keeps_unknown_costs_last(show, three):
    page = show(*three)
    assert leaders(page) == ["strong", "unpriced", "weak"]
    expect(page.locator("#leaderboard tbody tr").nth(2)).to_contain_text("3.33%$0.50")
    expect(page.locator("tr.cited")).to_have_text("Paper model cited70.00A paper, 5-shot")
    page.get_by_role("button", name="Cost").click()
    assert leaders(page) == ["weak", "strong", "unpriced"]
    page.get_by_role("button", name="Cost").click()
    assert leaders(page) == ["strong", "weak", "unpriced"]
    expect(page.locator("#leaderboard [aria-sort=descending]")).to_have_text("Cost")
    expect(page.locator("#cost .point")).to_have_count(2)
    expect(page.locator("#cost")).to_contain_text("Not drawn, for want of a price or a score: unpriced")


def test_filters_and_search_combine(show, three):
    page = show(*three)
    for filters, found in [
        ({"status": "unparsed"}, 1),
        ({"status": "correct", "model": "3. weak"}, 9),
        ({"status": "wrong", "subject": "역사"}, 5),
        ({"disagreement": "Runs answered differently"}, 19),
        ({"disagreement": "Some right, some not"}, 18),
        ({"disagreement": "All right"}, 9),
        ({"disagreement": "None right"}, 3),
        ({"disagreement": "All gave one wrong answer"}, 2),
    ]:
        for field, label in filters.items():
            page.select_option(f"#{field}", label=label)
        assert page.locator(".question").count() == found, filters
        page.click("#clear")
    for words, found in [("14번 역사", 1), (unicodedata.normalize("NFD", "글쎄"), 1), ("지리/1", 6), ("없음", 0)]:
        page.fill("#search", words)
        assert page.locator(".question").count() == found, words
    expect(page.locator("#count")).to_have_text("No question matches")


def test_the_keyboard_leads_from_the_heat_map_to_a_highlighted_answer(show, three):
    page = show(*three)
    page.locator("#next").press("Enter")
    expect(page.locator("#count")).to_have_text("26–30 of 30")
    page.get_by_role("button", name="역사").press("Enter")
    expect(page.locator("#count")).to_have_text("1–15 of 15 matching, among 30")
    for key in ["Tab"] * 9 + ["Enter"]:
        page.keyboard.press(key)
    reply = page.locator(".question[open] .reply").first
    assert reply.inner_html() == "😀𠮷 B보다는... 정답은 <mark>B</mark>입니다."
    expect(page.locator(".question[open] li.gold")).to_contain_text("서울")


def test_markup_stays_text(show):
    item = Item(MARKUP, MARKUP, MARKUP, (MARKUP, "b"), 0, category=MARKUP, passage=MARKUP)
    items = [item, replace(item, id="2", subject="__proto__")]
    replies = [Reply(f"{MARKUP}\n정답: A", reasoning=MARKUP, model=MARKUP), ("rejected", MARKUP + "\ud800")]
    cited = (Cited(MARKUP, 0.5, MARKUP),)
    page = show(result(MARKUP, items, replies, benchmark=MARKUP, cited=cited, notes=(MARKUP,)))
    for summary in page.locator(".question > summary").all():
        summary.click()
    expect(page.locator(".body")).to_have_count(2)
    for kind in ("stem", "passage", "option", "reply", "reasoning", "message"):
        assert page.locator(f".{kind}").first.text_content().startswith(MARKUP), kind
    assert page.locator("img, #leak").count() == 0
    assert page.title() == f"Results on {MARKUP}"


def test_unlike_runs_are_set_apart_on_a_narrow_screen(show, three):
    page = show(
        result("stopped", ITEMS, ["B"] * 10 + [("pending", "")] * 20, cost=0),
        result("not begun", ITEMS, [("pending", "")] * 30),
        result("subset", ITEMS[:15], "B" * 15, cost=900, currency="KRW"),
        result("rotated/" + "long" * 20, ITEMS, [list("BAAC")] * 30, rotate=True),
        three[0],
    )
    page.set_viewport_size({"width": 360, "height": 700})
    apart = page.locator("#leaderboard tbody", has_text="Not directly comparable")
    assert apart.locator("bdi").all_inner_texts() == ["stopped", "subset", "not begun"]
    expect(apart).to_contain_text("other subjects: 지리")
    expect(page.locator("#cost svg")).to_have_count(2)
    page.select_option("#disagreement", "Rotations or samples differ")
    page.locator(".question > summary").first.click()
    page.get_by_text("All 4 replies").click()
    expect(page.locator(".trial").nth(2)).to_contain_text("options shown in the order C D A B")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("text", [True, False])
def test_a_free_text_benchmark_sits_beside_another(show, three, text):
    items = [Item(f"qa/{at}", "qa", "首都は?", reference="東京都") for at in range(2)]
    settings = {"benchmark": "qa", "metrics": ("char_f1",), "language": "ja"}
    free = [result(name, items, ["東京都", said], id=name, **settings) for name, said in [("a", "東"), ("b", "京")]]
    page = show(three[0], *free, text=text)
    page.get_by_role("button", name="qa").click()
    assert leaders(page) == ["a", "b"]
    expect(page.locator("#subjects")).to_be_hidden()
    page.select_option("#disagreement", "Runs answered differently")
    page.locator(".question > summary").click()
    expect(page.locator("article")).to_have_count(2)
    assert page.locator(".text:lang(ja)").all_inner_texts() == (["首都は?", "東京都", "東", "京"] if text else [])
