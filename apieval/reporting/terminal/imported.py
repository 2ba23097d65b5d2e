"""What is shown of an imported run's source."""

from collections.abc import Iterator

from apieval.reporting.console import out, safe
from apieval.reporting.figures import NONE, figure
from apieval.reporting.terminal.layout import Fact, as_json, counted, grid
from apieval.scoring.provenance import Origins
from apieval.types import ItemResult, Json

_MOST_KINDS = 5


def source_facts(summary: Json) -> Iterator[Fact]:
    """In place of the endpoint, decoding and prompt of a live run."""
    imported, record = summary["imported"], summary["record"]
    yield "Run", f"{summary['run']}, apieval {record['version']}"
    yield "Imported", f"from {imported['format']}"
    yield "Matched", ", ".join(f"{count:,} by {way}" for way, count in imported["matched"].items())
    yield "Also checked", counted(imported["checked"])
    yield "No reply", f"{imported['no_reply']:,} of {summary['population']:,} questions"
    yield "Served as", counted(summary["served_models"])
    yield "Decoding", ", ".join(f"{name}={as_json(value)}" for name, value in record["params"].items())
    yield "Data", f"hash {record['data_hash'][:12]}"


def both_scores(summary: Json) -> Iterator[Fact]:
    """The source's score beside ours."""
    if verdicts := summary.get("imported", {}).get("verdicts"):
        source, ours = figure(verdicts["source"]), figure(verdicts["ours"])
        differing = f"{verdicts['disagreements']:,} of {verdicts['replies']:,}"
        yield "Source", f"{source} correct by its own marking, {ours} by ours. They disagree on {differing} replies"


def show_verdicts(summary: Json) -> None:
    """The commonest ways in which the source's marking differs from ours."""
    verdicts = summary.get("imported", {}).get("verdicts")
    if not verdicts:
        return
    rows = [
        (each["source"], each["source_read"], each["ours"], each["rule"] or NONE, f"{each['count']:,}")
        for each in verdicts["kinds"][:_MOST_KINDS]
    ]
    grid(("Source", "What it read", "Ours", "Our rule", "Replies"), rows, left=4)


def show_origins(item_result: ItemResult, origins: Origins) -> None:
    """The source's verdict on each of a question's replies."""
    for score in item_result.scores:
        prompt = score.completion.prompt
        origin = origins.get(prompt)
        if origin and origin.correct is not None:
            sample = f", sample {prompt.sample + 1}" if len(item_result.scores) > 1 else ""
            read = "" if origin.answer is None else f": read as {origin.answer or 'no answer'}"
            out.print(safe(f"→ the source{sample}: {'correct' if origin.correct else 'wrong'}{read}"), soft_wrap=True)
