"""Read what lm-evaluation-harness writes with `--log_samples`."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from apieval.importing.records import Log, LogRecord, conversation, decoding, no_replies, reading, text_of, verdict
from apieval.providers.usage import at, count
from apieval.types import Json, Message, Reply

FORMAT = "lm-evaluation-harness"
SAMPLES = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.:-]+?)\.jsonl?(?:\.gz)?")
_OLD_METRICS = ("exact_match", "prompt_level_strict_acc", "acc")  # later versions name their own in each row
_UNREAD = "[invalid]"  # what a filter gives when its pattern finds nothing


def is_sample(value: Json) -> bool:
    return "resps" in value and "doc_id" in value


def is_results(value: Json) -> bool:
    return "results" in value and "configs" in value


def results_of(samples: Path) -> Path | None:
    named = SAMPLES.fullmatch(samples.name)
    return named and samples.with_name(f"results_{named['time']}.json")


def samples_of(results: Path) -> list[Path]:
    return sorted(path for path in results.parent.iterdir() if results_of(path) == results)


def read(path: Path, rows: Iterable[tuple[str, Json]], results: Json) -> Iterator[LogRecord]:
    """Reads a file of samples. `results` are the settings saved beside the samples, or empty."""
    named = SAMPLES.fullmatch(path.name)
    task, time = named.group("task", "time") if named else (path.stem, "")
    log = Log(FORMAT, str(path), (task,), evaluation=time, shots=count(at(results, "n-shot", task)))
    model = str(results.get("model_name") or "")
    # A task with several filters writes each question once for each, with the same replies.
    filters: dict[str, None] = {}
    seen: dict[str, object] = {}
    for place, row in rows:
        with reading(log, place):
            filters[str(row.get("filter"))] = None
            if seen.get(str(row["doc_id"])) != row["resps"]:
                yield from _records(log, place, row, model)
            seen[str(row["doc_id"])] = row["resps"]
    if len(filters) > 1:
        log.import_notes.append(f"The source's verdicts are those of its first filter, {next(iter(filters))}.")


def _records(log: Log, place: str, row: Json, model: str) -> Iterator[LogRecord]:
    requests = row["arguments"]
    if isinstance(requests, dict):  # early versions wrote lists
        requests = [list(request.values()) for request in requests.values()]
    prompt, *settings = requests[0]
    if not (settings and isinstance(settings[0], dict)):  # a log-likelihood request has its continuation there
        raise no_replies(log)
    log.params = decoding(settings[0])
    (texts,) = row["resps"]
    # The prompt is matched, and not `doc`: a task may ask a translation or another order of what `doc` holds.
    messages = _messages(prompt)
    for number, text in enumerate([texts] if isinstance(texts, str) else texts):
        record = LogRecord(log, place, Reply(text_of(text), model=model), messages=messages)
        record.target, record.id, record.sample = str(row["target"]), str(row["doc_id"]), str(number)
        if number == 0:  # there is one verdict, however often the question was asked
            record.correct, record.answer = _verdict(row), _answer(row)
        yield record


def _messages(prompt: Any) -> tuple[Message, ...]:
    """Reads a prompt's messages. For a chat API they are JSON in a string, which some versions put in a list."""
    if isinstance(prompt, list) and isinstance(prompt[0], str):
        (prompt,) = prompt
    if isinstance(prompt, str) and prompt.startswith(('[{"role"', '[{"content"')):
        prompt = json.loads(prompt)
    return conversation(prompt)


def _verdict(row: Json) -> bool | None:
    names = [name for name in row.get("metrics") or _OLD_METRICS if name in row]
    return verdict(row[names[0]]) if names else None


def _answer(row: Json) -> str | None:
    """Gives what a filter read from the reply. Without a filter, the task's code read it and logged nothing."""
    taken = row["filtered_resps"][0]
    if not isinstance(taken, str) or (row.get("filter", "none") == "none" and taken in row["resps"][0]):
        return None
    return "" if taken == _UNREAD else taken.strip()
