"""HAE-RAE Bench: Korean vocabulary, history and general knowledge, in its two incompatible versions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from apieval.benchmarks import files, hub
from apieval.benchmarks.subjects import fold, select
from apieval.errors import UsageError
from apieval.types import Benchmark, Cited, Dataset, Item, Json, Source

# Each task's code, which is in the name of its file in version 1.0.
CODES = {
    "general_knowledge": "KGK",
    "history": "HI",
    "loan_words": "LW",
    "rare_words": "RW",
    "reading_comprehension": "RC",
    "standard_nomenclature": "SN",
}
ORIGINAL = tuple(CODES)
ADDED = ("correct_definition_matching", "csat_geo", "csat_law", "csat_socio", "date_understanding")
REPOS = {version: f"HAERAE-HUB/HAE_RAE_BENCH_{version}" for version in ("1.0", "1.1")}
REVISIONS = {"1.0": "", "1.1": "b480e81024913f27783d2b05d2f0b10089db19ad"}
LABELS = ("(A)", "(B)", "(C)", "(D)", "(E)")
CUE = "### 정답:"
EMPTY_NOTE = re.compile(r"###\s*참고:\s*nan\s*$")  # how an absent note was published
SECTION = re.compile(r"### (질문|지문|참고|문장):")


def _item_1_1(task: str, at: int, row: Json) -> Item:
    """Takes apart `query`, a finished prompt, so that any template can show the question and rotate it."""
    query, options = row["query"], row["options"]
    choices = files.strings(options) or tuple(option.strip() for option in options.split("|"))
    body = query.strip().removesuffix(CUE).strip()
    head, _, listed = body.rpartition("### 선택지:")
    relisted = "".join(label + choice for label, choice in zip(LABELS, choices, strict=False))
    # The prompt is what the answer refers to, so where `options` differs from it, it is shown whole.
    inline = not head or len(choices) > len(LABELS) or "".join(listed.split()) != "".join(relisted.split())
    if inline and len(shown := tuple(label for label in LABELS if label in listed)) != len(choices):
        choices = shown
    gold = files.position(row["answer"], LABELS, len(choices))
    cloze, endings = query if CUE in query else f"{body}\n\n{CUE}", LABELS[: len(choices)]
    item = Item(f"{task}/{at}", task, body, choices, gold, inline=inline, cloze=cloze, endings=endings)
    if inline:
        return item
    opening, *rest = (part.strip() for part in SECTION.split(head))
    sections = list(zip(rest[::2], rest[1::2], strict=True))
    # Before a 질문 section there is only a stock instruction. An absent 참고 was published as "nan".
    question = "\n".join(text for name, text in sections if name == "질문") or opening
    passage = "\n\n".join(text for name, text in sections if name != "질문" and text != "nan")
    return replace(item, question=question, passage=passage)


def _item_1_0(task: str, at: int, row: Json) -> Item:
    # Reading questions have four options, and their fifth is missing in one of these ways.
    letters = "abcd" if str(row.get("e")) in ("", "nan", "NaN", "None") else "abcde"
    gold = files.position(row["answer"], letters, len(letters))
    question = row["question"]
    if note := EMPTY_NOTE.search(question):
        question = question[: note.start()].rstrip()
    return Item(f"{task}/{at}", task, question, tuple(str(row[c]) for c in letters), gold)


def _hub_part(version: str, task: str) -> hub.Part:
    # Version 1.1's files have a hash in their names.
    return f"data/HAERAE-Bench-v1-{CODES[task]}.csv" if version == "1.0" else hub.Split(task, "test")


def _paths(version: str, tasks: Sequence[str], source: Source) -> tuple[Mapping[str, list[Path]], str]:
    coded = {f"v1-{code}": task for task, code in CODES.items() if version == "1.0"}
    names = "|".join(task.replace("_", "[-_ ]?") for task in (*ORIGINAL, *ADDED, *coded))
    tasks_of_codes = {fold(code): task for code, task in coded.items()}
    folder = r"haerae(bench)?(1\.0.*)" if version == "1.0" else r"haerae(bench)?(1\.1.*)?"
    example = "HAERAE-Bench-v1-LW.csv or loan_words.csv" if version == "1.0" else "loan_words.parquet or .json"
    expected = f"HAE-RAE {version} files named after their tasks, such as {example}"
    published = files.HubDataset(
        REPOS[version], REVISIONS[version], folder, f"[-_/]({names})(?:-[^/]*|/test[^/]*)?", expected
    )
    return published.by_subject(source, {task: _hub_part(version, task) for task in tasks}, tasks_of_codes)


def _load(version: str, make: Callable[[str, int, Json], Item], source: Source) -> Dataset:
    if free := [name for name in source.subjects if fold(name).endswith("denoising")]:
        raise UsageError(f"{free[0]} is a free-text task. Choose one of HAE-RAE's multiple-choice tasks.")
    known = dict.fromkeys(ORIGINAL if version == "1.0" else ORIGINAL + ADDED, "")
    paths, revision = _paths(version, select(source.subjects or ORIGINAL, known, f"HAE-RAE {version}"), source)
    items = (item for task in paths for item in files.items(paths[task], partial(make, task)))
    return Dataset(tuple(items), revision=revision)


V1_1 = Benchmark(
    "haerae",
    partial(_load, "1.1", _item_1_1),
    ("macro accuracy", "micro accuracy"),
    title="HAE-RAE Bench 1.1: vocabulary, history, general knowledge",
    size=2_027,
    licence="CC BY-NC-ND 4.0",
    source=REPOS["1.1"],
    notes=("The HAE-RAE paper's scores are for version 1.0 (haerae-1.0), which has other reading questions.",),
    generated_note="Published HAE-RAE scores of open models compare the log-likelihoods of the choices. "
    "This one reads generated answers, so it is not comparable with them.",
)
V1_0 = replace(
    V1_1,
    name="haerae-1.0",
    load=partial(_load, "1.0", _item_1_0),
    title="HAE-RAE Bench 1.0: the paper's questions",
    size=1_538,
    source=REPOS["1.0"],
    cited=(Cited("GPT-4", 0.678, "HAE-RAE paper, zero-shot, Korean prompt, generated answers"),),
    notes=(),
)
