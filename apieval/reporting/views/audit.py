"""An audit's findings."""

from apieval.reporting import console
from apieval.types import Json

FINDINGS = {
    "duplicates": "Groups of duplicate questions",
    "conflicting_answers": "  whose answers conflict",
    "reordered_duplicates": "Groups with only the order changed",
    "reordered_conflicts": "  whose answers conflict",
    "repeated_options": "Questions with a repeated option",
    "repeated_answer": "  where it is the answer",
    "examples_in_test": "Examples that are also questions",
    "examples_in_same_subject": "  of the same subject",
    "letter_options": "Options that are an option's letter",
    "number_options": "Options that are an option's number",
    "empty_text": "Empty questions or options",
    "not_nfc": "Questions not in Unicode NFC",
}


def show_audit(findings: Json) -> None:
    def write(text: str) -> None:
        console.out.print(console.safe(text), soft_wrap=True)

    write("{benchmark}: {items:,} questions, {subjects:,} subjects, {examples:,} examples\n".format(**findings))
    rows = []
    for name, title in FINDINGS.items():
        found = findings[name]
        first = " = ".join(found[0][:2]) if found and isinstance(found[0], list) else "".join(found[:1])
        if found or not title.startswith(" "):
            rows.append((title, f"{len(found):,}", first))
    grid = console.table(("Finding", "Count", "First found"), rows)
    grid.columns[2].justify = "left"
    console.out.print(grid)
    write("")
    if findings["surplus_rows"]:
        write(f"Surplus rows, from duplicates: {findings['surplus_rows']:,}")
    if key := findings["answer_key"]:
        total = sum(key["counts"].values())
        best = max(key["counts"], key=key["counts"].get)
        p_value = "p < 0.001" if key["p_value"] < 0.001 else f"p = {key['p_value']:.3f}"
        write("Answer key: " + ", ".join(f"{label} {n:,} ({n / total:.1%})" for label, n in key["counts"].items()))
        verdict = "It is skewed" if key["skewed"] else "It shows no clear skew"
        write(f"{verdict} (chi-squared, {p_value}).")
        write(f"Always answering {best} scores {key['counts'][best] / total:.1%}.")
    for remark in findings["remarks"]:
        write(remark)
    if findings["bad_rows"]:
        write("\n  ".join([f"Bad rows, left out: {len(findings['bad_rows']):,}", *findings["bad_rows"]]))
    if any(findings[name] for name in FINDINGS):
        write("--json lists every question found.")
