"""Every format writes every block, and keeps its text as text."""

from pathlib import Path

import pytest

from apieval.notes import Command, text
from apieval.reporting.document import latex, markdown, terminal
from apieval.reporting.document.blocks import (
    Alert,
    Cell,
    Facts,
    Footnotes,
    Heading,
    Paragraph,
    Postscript,
    Table,
    Verbatim,
)

WORDS = "가<b>%_\x1b"
BLOCKS = [
    Heading(WORDS),
    Paragraph(WORDS),
    Postscript(WORDS),
    Alert(text(WORDS)),
    Facts([("Name", WORDS), ("Left out", "")]),
    Footnotes([Cell(WORDS, ["a"])]),
    Table(["Model", "Score"], [[WORDS, Cell("1.00", best=True)]]),
    Table(["Model", "Score"], [[WORDS, "1.00"]], caption="one"),
]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: type(block).__name__)
def test_a_blocks_text_is_escaped_in_each_format(block, capsys):
    terminal.show([block])
    shown = {
        r"가<b>%_\x1b": "".join(capsys.readouterr()),
        r"가&lt;b&gt;%\_\\x1b": markdown.write([block]),
        r"가\textless{}b\textgreater{}\%\_\textbackslash{}x1b": latex.write([block]),
    }
    for escaped, written in shown.items():
        assert escaped in written and "\x1b" not in written and "Left out" not in written


def test_what_is_empty_is_left_out(capsys):
    empty = [Facts([("Name", "")]), Table(["Model"], [])]
    terminal.show(empty)
    assert (capsys.readouterr().out, markdown.write(empty)) == ("", "")
    assert latex.write([*empty, Verbatim("a")]).count(r"\begin{") == 1


def test_the_terminal_keeps_a_command_whole_and_names_the_store(capsys):
    terminal.show([Facts([("Next", Command("show abc", "--subject " + "가" * 60))])], Path("my store"))
    assert capsys.readouterr().out == f"\nNext  apieval show abc --cache 'my store' --subject {'가' * 60}\n"
