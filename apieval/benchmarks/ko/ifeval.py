"""IFEval-Ko: requests with instructions that a program can check, such as "use no commas"."""

import unicodedata

from apieval.benchmarks import files, hub
from apieval.benchmarks.subjects import narrow
from apieval.types import Benchmark, Dataset, Item, Json, Source

REPO, REVISION = "allganize/IFEval-Ko", "54199e3801116897697babf341865741dcd06fc8"
PATTERN = "/ifeval[^/]*(?:/(?:[^/]+/)*train[^/]*)?|/train[^/]*"
FILES = files.HubDataset(REPO, REVISION, "ifeval.*", PATTERN, "IFEval-Ko's train.jsonl or Parquet file")
NAME = "ifeval-ko"
RELATIONS = ("less than", "at least")
# Each type of instruction, with its arguments. A row holds those of every type, most of them null.
ARGUMENTS: dict[str, dict[str, type]] = {
    "combination:repeat_prompt": {"prompt_to_repeat": str},
    "combination:two_responses": {},
    "detectable_content:number_placeholders": {"num_placeholders": int},
    "detectable_content:postscript": {"postscript_marker": str},
    "detectable_format:constrained_response": {},
    "detectable_format:json_format": {},
    "detectable_format:multiple_sections": {"section_spliter": str, "num_sections": int},
    "detectable_format:number_bullet_lists": {"num_bullets": int},
    "detectable_format:number_highlighted_sections": {"num_highlights": int},
    "detectable_format:title": {},
    "keywords:existence": {"keywords": list},
    "keywords:forbidden_words": {"forbidden_words": list},
    "keywords:frequency": {"keyword": str, "frequency": int, "relation": str},
    "language:response_language": {"language": str},
    "length_constraints:nth_paragraph_first_word": {"num_paragraphs": int, "nth_paragraph": int, "first_word": str},
    "length_constraints:number_paragraphs": {"num_paragraphs": int},
    "length_constraints:number_sentences": {"num_sentences": int, "relation": str},
    "length_constraints:number_words": {"num_words": int, "relation": str},
    "punctuation:no_comma": {},
    "startend:end_checker": {"end_phrase": str},
    "startend:quotation": {},
}


def _argument(name: str, value: object, kind: type) -> object:
    if name == "relation" and value not in RELATIONS:
        raise ValueError(f"its relation is {value!r}, not {' or '.join(map(repr, RELATIONS))}")
    # Columns with nulls come back from pandas as floats.
    if kind is int and isinstance(value, int | float) and float(value).is_integer():
        return int(value)
    if kind is str and isinstance(value, str) and value:
        return unicodedata.normalize("NFC", value)
    if kind is list and isinstance(value, list) and value:
        return [_argument(name, word, str) for word in value]
    raise ValueError(f"its {name} is {value!r}")


def _instruction(name: str, given: Json | None) -> Json:
    if name not in ARGUMENTS:
        raise ValueError(f"its instruction {name!r} is not one of IFEval-Ko's {len(ARGUMENTS)} types")
    arguments = {key: _argument(key, (given or {}).get(key), kind) for key, kind in ARGUMENTS[name].items()}
    return {"type": name, **arguments}


def _item(_: int, row: Json) -> Item:
    names, arguments = row["instruction_id_list"], row["kwargs"]
    if not isinstance(names, list) or not names or len(names) != len(arguments):
        raise ValueError("instruction_id_list and kwargs are not lists with an entry for each instruction")
    return Item(str(row["key"]), NAME, row["prompt"], checks=tuple(map(_instruction, names, arguments)))


def _load(source: Source) -> Dataset:
    paths, revision = FILES.whole(source.data, hub.Split(None, "train"))
    return Dataset(narrow(files.items(paths, _item), source.subjects, NAME), revision=revision)


IFEVAL = Benchmark(
    NAME,
    _load,
    ("prompt-level strict", "instruction-level strict", "prompt-level loose", "instruction-level loose"),
    title="IFEval-Ko: following instructions that a program can check",
    size=342,
    answer_tokens=1280,  # the usual cap for this benchmark
    licence="Apache-2.0",
    source=REPO,
    notes=(
        "Several data sets are called Korean IFEval, and their scores are not comparable. "
        f"This is {REPO}, checked by its authors' rules.",
    ),
    task="instructions",
    own_cap=True,
)
