"""The HTML report: one file that holds its data, style and script, and can load nothing else."""

import base64
import hashlib
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from html import escape
from importlib.resources import files
from string import Template

from apieval.reporting import exports, tables, wide
from apieval.reporting.caveats import wordless_notes
from apieval.reporting.console import safe
from apieval.reporting.html import boards
from apieval.reporting.html.packs import Packs
from apieval.reporting.html.questions import Questions
from apieval.reporting.standings import board_of, standings
from apieval.types import Result
from apieval.words import some

# They are joined into one script, so `start` is last.
_SCRIPTS = (
    "elements words address table packs overview leaderboard gaps chart subjects details "
    "finding filters questions passages replies start"
)


def render(results: Iterable[Result], *, text: bool = True) -> bytes:
    """The page. Without `text` it holds no question, passage, option, reference, reply, warning or server message."""
    packs = Packs()
    entrants = []
    questions: dict[tuple[str, str], Questions] = {}
    for result in results if text else map(_wordless, results):
        entrants.append(wide.entrant(result))
        questions.setdefault(board_of(result.summary), Questions(packs, text=text)).add(result)
        del result  # or it would stay in memory while the next one is read

    summaries = [each.summary for each in entrants]
    scored_runs = {each.item_scores.run.id: each.item_scores for each in entrants}
    ranked = standings(summaries)
    benchmarks = [boards.board(rows, scored_runs) for rows in ranked.values()]
    names = [benchmark["name"] for benchmark in benchmarks]
    report = {
        "text": text,
        "versions": sorted({summary["record"]["version"] for summary in summaries} - {""}),
        "benchmarks": benchmarks,
        "wide": wide.wide_table(entrants) if len(ranked) > 1 else None,
    }
    blocks = [_block("report", report), _block("korean", tomllib.loads(_asset("korean.toml")))]
    blocks += [_block(f"questions-{at}", questions.pop(board).index()) for at, board in enumerate(ranked)]

    style = _asset("style.css")
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split())
    page = Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
        title=escape(safe(f"Results on {some(names, 3) or 'no benchmark'}")),
        plain=escape(tables.leaderboard(summaries, "markdown")),
        style=style,
        script=script,
        data="\n".join(blocks),
    )
    # The packs follow the script, so that the scores show while the browser is still reading a large file.
    # In a template they do not make it draw the page again and again.
    return b"".join([page.encode(), b'<template id="packs">', *packs.elements(), b"</template>\n</body>\n</html>\n"])


def _wordless(result: Result) -> Result:
    """A warning or a note is free text, which may quote a reply or a server. The caveats are figures, and remain."""
    run = replace(result.run, notes=wordless_notes(result.run))
    return replace(result, run=run, figures=replace(result.figures, notes=[], warnings=[]))


def _asset(name: str) -> str:
    return (files("apieval.reporting") / "assets" / name).read_text("utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _block(name: str, data: object) -> str:
    # With no "<" in it, nothing in the data can end the element or open a comment.
    inert = exports.one_line(data).replace("<", r"\u003c")
    return f'<script type="application/json" id="{name}">{inert}</script>'
