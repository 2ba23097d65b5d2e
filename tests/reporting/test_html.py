import gc
import json
import re
import weakref
from dataclasses import replace
from html.parser import HTMLParser

from hypothesis import given, settings
from hypothesis import strategies as st

from apieval.reporting import html
from apieval.types import Item, Reply
from tests.reporting.results import questions, result


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append(tag)
    parser.feed(page)
    return found


def data(page, name):
    return json.loads(re.search(f'id="{name}">([^<]*)</script>', page)[1])


pieces = st.sampled_from(["</script>", "<!--", "<script>", "</title>", "</pre>", "$data", "\ud800", "\0", "\\"])


@settings(max_examples=25)
@given(st.lists(pieces | st.text(max_size=3), min_size=1, max_size=5).map("".join))
def test_no_text_changes_the_pages_structure(text):
    def page(words):
        items = [Item(words, words, words, (words, "b"), 0, category=words, passage=words)]
        return html.render([result(words, items, [words], benchmark=words, version=words, notes=(words,))])

    made = page(text).encode().decode()
    assert tags(made) == tags(page("plain"))
    assert data(made, "questions-0")["questions"][0][3] == text


def test_without_text_nothing_that_could_quote_a_question_is_left():
    item = Item("q/0", "q", "SECRET1", ("SECRET2", "b"), 0, passage="SECRET3", instruction="SECRET4")
    items = [replace(item, id=f"q/{at}") for at in range(2)]
    choice = result(
        "m", items, [[Reply("SECRET5 정답: A", reasoning="SECRET6")] * 2, [("rejected", "SECRET7")] * 2], samples=2
    )
    choice.summary["stopped"] = {"cause": "credit", "message": "SECRET8"}
    free = [Item("f/0", "f", "SECRET1", reference="SECRET9")]
    written = result("m", free, ["SECRET0"], benchmark="free", metrics=("char_f1",), id="f")
    assert set(re.findall(r"SECRET(\d)", html.render([choice, written]))) == set("01235679")
    assert "SECRET" not in html.render([choice, written], text=False)


def test_the_endpoint_is_never_in_a_report():
    assert "127.0.0.1" not in html.render([result("m", questions(), "ABCD")])


def test_runs_share_a_question_unless_its_text_differs():
    items = questions(2)
    edited = [items[0], replace(items[1], question="고친 질문")]
    page = html.render([result("a", items, "AB"), result("b", items[::-1], "BA"), result("c", edited, "AB")])
    found = data(page, "questions-0")
    assert page.count(items[0].question) == 1
    assert found["runs"] == {"run-a": [0, 1, None], "run-b": [0, 1, None], "run-c": [0, None, 1]}


def test_each_result_is_let_go_before_the_next_is_read():
    class Outcomes(list):
        pass

    alive = []

    def make(name):
        gc.collect(0)
        assert not any(reference() for reference in alive)
        made = result(name, questions(), "ABCD")
        made = replace(made, outcomes=Outcomes(made.outcomes))
        alive.append(weakref.ref(made.outcomes))
        return made

    html.render(map(make, "abc"))
    assert len(alive) == 3


def test_the_scores_are_there_without_javascript():
    assert "| m | zero-shot | 25.00 |" in html.render([result("m", questions(), "ABCD")]).split("<noscript>")[1]
