"""KMMLU and its hard subset: four-option questions from Korean licence exams, in 45 subjects."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from apieval.benchmarks import files
from apieval.benchmarks.subjects import fold, select
from apieval.types import Benchmark, Cited, Dataset, Item, Json, Source

GROUPS = {
    "STEM": """Biology Chemical-Engineering Chemistry Civil-Engineering Computer-Science Ecology
        Electrical-Engineering Information-Technology Materials-Engineering Math Mechanical-Engineering""",
    "Applied Science": """Aviation-Engineering-and-Maintenance Electronics-Engineering Energy-Management
        Environmental-Science Gas-Technology-and-Engineering Geomatics Industrial-Engineer
        Machine-Design-and-Manufacturing Maritime-Engineering Nondestructive-Testing
        Railway-and-Automotive-Engineering Telecommunications-and-Wireless-Technology""",
    "HUMSS": """Accounting Criminal-Law Economics Education Korean-History Law Management
        Political-Science-and-Sociology Psychology Social-Welfare Taxation""",
    "Other": """Agricultural-Sciences Construction Fashion Food-Processing Health
        Interior-Architecture-and-Design Marketing Patent Public-Safety Real-Estate
        Refrigerating-Machinery""",
}
CATEGORIES = dict(sorted((subject, group) for group, names in GROUPS.items() for subject in names.split()))
GOLDS = {"1": 0, "2": 1, "3": 2, "4": 3}
REPOS = {
    "kmmlu": ("HAERAE-HUB/KMMLU", "d61b3f19e552c576bf5960dd24289763edc36a88"),
    "kmmlu-hard": ("HAERAE-HUB/KMMLU-HARD", "58564a93d9f8d302a5a5ae41ab2f901dc303d5e1"),
}


def _human_accuracy(cell: str | None) -> float | None:
    """Reads people's accuracy, which is 0 where unknown. No score needs it, so a bad cell is not an error."""
    try:
        share = float(cell or 0)
    except ValueError:
        return None
    return share if 0 < share <= 1 else None


def _item(subject: str, prefix: str, at: int, row: Json) -> Item:
    choices = (row["A"], row["B"], row["C"], row["D"])
    # This runs 35,000 times, so a look-up comes before the check that explains a failure.
    gold = GOLDS[row["answer"]] if row["answer"] in GOLDS else files.position(row["answer"], GOLDS, len(GOLDS))
    name, human = f"{subject}/{prefix}{at}", _human_accuracy(row.get("Human Accuracy"))
    item = Item(name, subject, row["question"], choices, gold, "", CATEGORIES[subject], human=human)
    return replace(item, rationale=row["cot"]) if row.get("cot") else item


def _hub_path(name: str, subject: str, split: str) -> str:
    if name == "kmmlu-hard":
        return f"data/{subject.lower().replace('-', '_')}-{'hard-test' if split == 'test' else split}.csv"
    return f"data/{subject.lower() if subject in ('Korean-History', 'Math') else subject}-{split}.csv"


def _paths(name: str, source: Source) -> tuple[dict[str, tuple[Path, Path]], str]:
    """Each subject's test and dev file, and the revision."""
    subjects = select(source.subjects, CATEGORIES, name)
    parts = {subject: [_hub_path(name, subject, split) for split in ("test", "dev")] for subject in subjects}
    stems = "|".join(subject.replace("-", "[-_ ]") for subject in CATEGORIES)
    pattern = f"/({stems}){'-hard' if name == 'kmmlu-hard' else ''}-test"
    published = files.HubDataset(
        *REPOS[name], fold(name), pattern, f"files such as {_hub_path(name, 'Accounting', 'test')}"
    )
    return published.with_examples(source, parts, "{subject}-dev")


def _remarks(tables: dict[str, list[Json]]) -> tuple[str, ...]:
    """Quirks of the columns that no score uses."""
    remarks = []
    orders = {subject: tuple(rows[0]) for subject, rows in tables.items() if rows}
    usual = max(orders.values(), key=list(orders.values()).count, default=())
    if odd := [subject for subject, order in orders.items() if order != usual]:
        remarks.append(f"The columns of {', '.join(odd)} are not in the usual order. They are read by name.")
    human = {subject: [row.get("Human Accuracy") for row in rows] for subject, rows in tables.items()}
    for kind, marks in (("blank", ("",)), ("0, which means unknown,", ("0", "0.0"))):
        counts = {subject: sum(map(values.count, marks)) for subject, values in human.items()}
        if total := sum(counts.values()):
            wholly = ", ".join(subject for subject, count in counts.items() if count == len(human[subject]))
            remarks.append(f"Human Accuracy is {kind} in {total:,} rows{wholly and f', including all of {wholly}'}.")
    return tuple(remarks)


def _load(name: str, source: Source) -> Dataset:
    paths, revision = _paths(name, source)
    items, examples, tables = [], {}, {}
    for subject, (test, dev) in paths.items():
        tables[subject] = files.rows(test)
        items += files.convert(tables[subject], partial(_item, subject, ""), test)
        if dev.is_file():
            examples[subject] = tuple(files.items([dev], partial(_item, subject, "dev/")))
    return Dataset(tuple(items), examples, revision, remarks=_remarks(tables))


def _direct(name: str, mean: float, *groups: float) -> Cited:
    parts = {group: round(score / 100, 4) for group, score in zip(GROUPS, groups, strict=True)}
    return Cited(name, round(mean / 100, 4), "KMMLU paper, 5-shot, direct", parts)


KMMLU = Benchmark(
    "kmmlu",
    partial(_load, "kmmlu"),
    ("macro accuracy", "micro accuracy"),
    title="KMMLU: professional exams in 45 subjects",
    size=35_030,
    prompt="5-shot",
    licence="CC BY-ND 4.0",
    source=REPOS["kmmlu"][0],
    cited=(
        _direct("GPT-4 (0613)", 59.95, 59.95, 57.69, 63.69, 58.65),
        _direct("HyperCLOVA X", 53.40, 50.82, 48.71, 59.71, 54.39),
        _direct("Qwen-72B", 50.83, 50.69, 47.75, 54.39, 50.77),
        _direct("Gemini Pro", 50.18, 51.30, 49.06, 49.87, 50.61),
        _direct("GPT-3.5 Turbo (0613)", 42.47, 44.64, 42.11, 40.54, 42.61),
        _direct("Polyglot-Ko 12.8B", 29.26, 29.27, 30.08, 27.08, 30.55),
        Cited("Human", 0.626, "KMMLU paper, takers of the source exams, not of this harder test split"),
    ),
)
HARD = replace(
    KMMLU,
    name="kmmlu-hard",
    load=partial(_load, "kmmlu-hard"),
    title="KMMLU-HARD: the questions that leading models missed",
    size=4_104,
    worked=True,
    source=REPOS["kmmlu-hard"][0],
    cited=tuple(
        Cited(f"{model}, {way}", score, f"KMMLU paper, 5-shot, {way}")
        for model, *scores in (
            ("GPT-4 Turbo (0125)", 0.3052, 0.2528),
            ("HyperCLOVA X", 0.1706, 0.2711),
            ("GPT-3.5 Turbo", 0.2110, 0.2070),
            ("Qwen-72B-Chat", 0.2259, 0.1818),
        )
        for way, score in zip(("direct", "CoT"), scores, strict=True)
    ),
    notes=("These questions were chosen because models missed them, so a score below chance is normal.",),
)
