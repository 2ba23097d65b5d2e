"""Prints an audit's findings."""

from collections.abc import Iterator, Sequence

from apieval.benchmarks.audit import AnswerKey, Audit
from apieval.reporting import console


def findings(audit: Audit) -> list[tuple[str, Sequence[str | list[str]]]]:
    """Gives each finding its title. An indented one is a part of the one above."""
    return [
        ("Groups of duplicate questions", audit.duplicates),
        ("  whose answers conflict", audit.conflicting_answers),
        ("Groups with only the order changed", audit.reordered_duplicates),
        ("  whose answers conflict", audit.reordered_conflicts),
        ("Questions with a repeated option", audit.repeated_options),
        ("  where it is the answer", audit.repeated_answer),
        ("Examples that are also questions", audit.examples_in_test),
        ("  of the same subject", audit.examples_in_same_subject),
        ("Options that are an option's letter", audit.letter_options),
        ("Options that are an option's number", audit.number_options),
        ("Empty questions or options", audit.empty_text),
        ("Questions not in Unicode NFC", audit.not_nfc),
    ]


def show_audit(audit: Audit) -> None:
    def write(text: str) -> None:
        console.out.print(console.safe(text), soft_wrap=True)

    write(f"{audit.benchmark}: {audit.items:,} questions, {audit.subjects:,} subjects, {audit.examples:,} examples\n")
    rows = []
    for title, found in findings(audit):
        first = found[0] if found else ""
        if found or not title.startswith(" "):
            rows.append((title, f"{len(found):,}", first if isinstance(first, str) else " = ".join(first[:2])))
    grid = console.table(("Finding", "Count", "First found"), rows)
    grid.columns[2].justify = "left"
    console.out.print(grid)
    write("\n".join(["", *_remarks(audit)]))


def _remarks(audit: Audit) -> Iterator[str]:
    if audit.surplus_rows:
        yield f"Surplus rows, from duplicates: {audit.surplus_rows:,}"
    if audit.answer_key:
        yield from _answer_key(audit.answer_key)
    yield from audit.remarks
    if audit.bad_rows:
        yield "\n  ".join([f"Bad rows, left out: {len(audit.bad_rows):,}", *audit.bad_rows])
    if any(found for _, found in findings(audit)):
        yield "--json lists every question found."


def _answer_key(key: AnswerKey) -> Iterator[str]:
    total = sum(key.counts.values())
    best = max(key.counts, key=key.counts.__getitem__)
    p_value = "p < 0.001" if key.p_value < 0.001 else f"p = {key.p_value:.3f}"
    yield "Answer key: " + ", ".join(f"{label} {n:,} ({n / total:.1%})" for label, n in key.counts.items())
    yield f"{'It is skewed' if key.skewed else 'It shows no clear skew'} (chi-squared, {p_value})."
    yield f"Always answering {best} scores {key.counts[best] / total:.1%}."
