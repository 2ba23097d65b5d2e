"""Read Inspect's logs: `.eval`, which is a ZIP of JSON files, and `.json`."""

import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from apieval.errors import UsageError
from apieval.importing.records import Log, LogRecord, conversation, decoding, reading, text_of, verdict
from apieval.providers.usage import at, believed, count
from apieval.types import Json, Reply, Usage

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

FORMAT = "Inspect"
MAX_MEMBER = 32 << 20
MAX_UNPACKED = 2 << 30
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
_STEP = 4096  # bytes unpacked at once, since a member may hold far more than it declares
_DAMAGE = (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, ValueError, RuntimeError)
_HEADERS = ("header.json", "_journal/start.json")  # an evaluation that was stopped has only the second
_ATTACHMENT = "attachment://"


def is_log(value: Json) -> bool:
    return isinstance(value.get("eval"), dict) and "status" in value


def read_json(path: Path, whole: Json) -> Iterator[LogRecord]:
    samples = whole.get("samples")
    return _read(path, whole, samples if isinstance(samples, list) else [])


def read_archive(path: Path) -> Iterator[LogRecord]:
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was written again stands twice, and the later one counts.
            members = {member.filename: member for member in archive.infolist()}
            header = [members[name] for name in _HEADERS if name in members][:1]
            if not header:
                raise zipfile.BadZipFile("it has no header.json")
            samples = [member for name, member in members.items() if name.startswith("samples/") and member.file_size]
            _check(path, header + samples)
            load = partial(_load, archive)
            yield from _read(path, load(*header), map(load, samples))
    except _DAMAGE as error:
        raise UsageError(f"{path} is not a readable Inspect log ({error}). Use an unchanged copy.") from error


def _check(path: Path, members: list[zipfile.ZipInfo]) -> None:
    sizes = [member.file_size for member in members]
    if max(sizes) > MAX_MEMBER or sum(sizes) > MAX_UNPACKED:
        raise UsageError(
            f"{path} is over a limit when unpacked: {MAX_MEMBER >> 20} MB for a sample, or {MAX_UNPACKED >> 30} GB in "
            "all. Save its replies as a table, and import that."
        )
    if any(member.compress_type not in _METHODS for member in members):
        raise zipfile.BadZipFile("Inspect does not compress in this way")


def _load(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    with archive.open(member) as file:
        return json.loads(b"".join(iter(partial(file.read, _STEP), b"")))


def _read(path: Path, header: Json, samples: Iterable[Json]) -> Iterator[LogRecord]:
    log = Log(FORMAT, str(path), states_order=True)
    with reading(log, "its header"):
        spec = header["eval"]
        log.titles = (" ".join(map(str, (spec.get("task_args") or {}).values())), str(spec["task"]))
        log.evaluation = str(spec.get("eval_id") or spec["task_id"])
        log.params = decoding(at(header, "plan", "config") or {})
    for number, sample in enumerate(samples, 1):
        with reading(log, f"sample number {number}"):
            record = _record(log, sample)
        yield record


def _record(log: Log, sample: Json) -> LogRecord:
    attachments = sample.get("attachments") or {}

    def whole(value: Any) -> Any:
        """Puts back the long texts that Inspect keeps as attachments."""
        if isinstance(value, dict):
            return {name: whole(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(whole, value))
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            return attachments[value.removeprefix(_ATTACHMENT)]
        return value

    epoch, target, asked = sample.get("epoch", 1), sample["target"], conversation(whole(sample["input"]))
    record = LogRecord(
        log,
        f"sample {sample['id']}, epoch {epoch}",
        None if sample.get("error") else _reply(whole(sample["output"])),
        message="The source has an error here, and no reply.",
        messages=conversation(whole(sample.get("messages") or [])) or asked,
        question=asked[-1].text,
        options=tuple(map(text_of, sample.get("choices") or ())),
        target=", ".join(target) if isinstance(target, list) else str(target),
        id=str(sample["id"]),
        sample=str(epoch),
    )
    # Early versions had one scorer.
    if score := next(iter((sample.get("scores") or {}).values()), sample.get("score")):
        record.correct = verdict(score["value"])
        record.answer = None if score.get("answer") is None else str(whole(score["answer"])).strip()
    return record


def _reply(output: Json) -> Reply | None:
    if not output.get("choices"):
        return None
    choice = output["choices"][0]
    content, stop = choice["message"]["content"], choice.get("stop_reason")
    thoughts = [text_of(part.get("reasoning")) for part in content] if isinstance(content, list) else []
    text = text_of(output.get("completion") or content)
    return Reply(
        text,
        "refusal" if stop == "content_filter" else "length" if stop in ("max_tokens", "model_length") else "end",
        reasoning="".join(thoughts),
        model=str(output.get("model") or ""),
        usage=_usage(output.get("usage") or {}, length=len(text)),
    )


def _usage(usage: Json, *, length: int) -> Usage | None:
    """Reads token counts. `input_tokens` may lack the cached ones, but the total never does."""
    received, total = count(usage.get("output_tokens")), count(usage.get("total_tokens"))
    read, written = (count(usage.get(f"input_tokens_cache_{way}")) for way in ("read", "write"))
    sent = total - received if total and received is not None and (read or written) else usage.get("input_tokens")
    return believed(sent, received, length=length, cache_read=read, reasoning=usage.get("reasoning_tokens"))
