"""KoMT-Bench: MT-Bench in Korean. Its judge's prompts and references are part of its data."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from apieval.benchmarks import files
from apieval.benchmarks.ko.logickor import two
from apieval.benchmarks.repositories import Files, Repository
from apieval.benchmarks.subjects import narrow
from apieval.errors import UsageError
from apieval.types import Benchmark, Dataset, Item, Json, Layout, Rubric, Source

T = TypeVar("T")
NAME = "komt-bench"
# The hub's copy has only the questions.
REPO, COMMIT = "LG-AI-EXAONE/KoMT-Bench", "56d4f3af437543dce39f08aecfb818abed81210d"
FOLDER = "FastChat/fastchat/llm_judge/data"
QUESTIONS = "mt_bench/question_ko.jsonl"
REFERENCES = "mt_bench/reference_answer_ko/gpt-4.jsonl"
PROMPTS = "judge_prompts_ko.jsonl"
WITH_REFERENCE = ("math", "reasoning", "coding")
ANY_LANGUAGE = (138, 140)  # they ask for JSON or CSV
# Each of the makers' prompts, with the turn that it grades and whether it shows a reference.
LAYOUTS = {
    "single-v1": (1, False),
    "single-math-v1": (1, True),
    "single-v1-multi-turn": (2, False),
    "single-math-v1-multi-turn": (2, True),
}


def _read(source: Source, name: str, make: Callable[[int, Json], T]) -> list[T]:
    path = Files(Repository(NAME, REPO, COMMIT), source.data).require(f"{FOLDER}/{name}")
    return files.convert(files.rows(path), make, path)


def _reference(_: int, row: Json) -> tuple[int, list[str]]:
    return row["question_id"], two(row["choices"][0]["turns"], "turns")


def _item(references: Mapping[int, list[str]], _: int, row: Json) -> Item:
    number, category = row["question_id"], row["category"]
    first, second = two(row["turns"], "turns")
    if category in WITH_REFERENCE and number not in references:
        raise ValueError(f"{REFERENCES} has no answer to it")
    reference, later = references[number] if category in WITH_REFERENCE else ("", "")
    in_korean = number not in ANY_LANGUAGE
    return Item(
        str(number),
        category,
        first,
        reference=reference,
        turns=(second,),
        turn_references=(later,),
        in_korean=in_korean,
    )


def _prompt(_: int, row: Json) -> tuple[str, Layout]:
    return row["name"], Layout(system=row["system_prompt"], user=row["prompt_template"])


def _rubric(prompts: Mapping[str, Layout]) -> Rubric:
    layouts = []
    for name, (turn, referenced) in LAYOUTS.items():
        if name not in prompts:
            raise UsageError(f"This copy of {PROMPTS} has no prompt {name}. Use an unchanged copy, or omit --data.")
        layouts.append(Layout(**prompts[name], turn=turn, referenced=referenced))
    return Rubric(name=NAME, lowest=1, highest=10, layouts=layouts)


def _load(source: Source) -> Dataset:
    references = dict(_read(source, REFERENCES, _reference))
    items = _read(source, QUESTIONS, partial(_item, references))
    rubric = _rubric(dict(_read(source, PROMPTS, _prompt)))
    return Dataset(narrow(items, source.subjects, NAME), revision="" if source.data else COMMIT, rubric=rubric)


KOMT = Benchmark(
    NAME,
    _load,
    ("mean grade", "mean grade without the penalty"),
    title="KoMT-Bench: MT-Bench in Korean, graded by a judge",
    size=80,
    answer_tokens=1024,
    licence="LGPL-3.0",
    source=REPO,
    notes=(
        "A turn that is not answered in Korean gets the square root of its grade. apieval checks for Hangul, "
        "and the authors used a neural detector. Their judge was gpt-4-0613.",
    ),
    task="open",
    own_cap=True,
    temperatures={"writing": 0.7, "roleplay": 0.7, "stem": 0.1, "humanities": 0.1},
)
