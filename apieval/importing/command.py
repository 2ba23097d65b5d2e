"""`apieval import`, up to the store: read, match and draft. Nothing is stored unless all of it lines up."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from apieval import benchmarks
from apieval.errors import UsageError
from apieval.grading.tasks import task_of
from apieval.importing import storing
from apieval.importing.checking import Match
from apieval.importing.matching import Matcher
from apieval.importing.records import Record, Stranger
from apieval.importing.sources import Sources
from apieval.importing.storing import Draft
from apieval.notes import Note, Say, text
from apieval.planning.loading import Loaded, Loader
from apieval.specs import DataSpec
from apieval.types import Benchmark
from apieval.words import plural, some

_IGNORABLE = {"answer": "key", "id": "id", "subject": "subject"}  # in any format, by `--column FIELD=`


def drafts(
    paths: Sequence[Path], sources: Sources, say: Say, *, model: str, benchmark: str, spec: DataSpec, name: str | None
) -> list[Draft]:
    """One run, or one for each evaluation where several of them answer the same questions."""
    if not model.strip():
        raise UsageError("--model is empty. Name the model that wrote the replies.")
    if benchmarks.expand(benchmark) != (benchmark,):
        raise UsageError(f"{benchmark} is a suite. Import each of its benchmarks on its own.")
    _check_kind(benchmarks.find(benchmark))  # before what may be a long download
    records = sources.read(paths)
    if sources.passed_over:
        say(text(f"these files have no column of replies, and were not read: {some(sources.passed_over)}.", "warning"))
    for field in (field for option, field in _IGNORABLE.items() if sources.columns.get(option) == ""):
        for record in records:
            setattr(record, field, "")
    (loaded,) = Loader(say).load(benchmark, spec)
    _check_kind(loaded.benchmark)  # a file's kind is known only once it is read
    matches = _match(records, loaded)
    notes: list[Note | str] = [*loaded.benchmark.notes, *loaded.warnings()]
    if loaded.benchmark.generated_note:
        notes.append(loaded.benchmark.generated_note)
    if spec.subject and loaded.benchmark.cited and not loaded.dataset.edited:
        notes.append(
            "Only the subjects asked for were imported. Published overall figures are for the whole benchmark."
        )
    if others := len(records) - len(matches):
        notes.append(f"--subject left out {plural(others, 'row')} of other subjects.")
    sittings = _sittings(matches)
    made = {}
    for number, own in enumerate(sittings, 1):
        files = list(dict.fromkeys(Path(match.record.log.name).name for match in own))
        run, rows = storing.draft(loaded, model, own, notes, f"Imported from {some(files, 3)}.")
        storing.check_scorable(run, rows)
        label = f"{name}:{number}" if name and len(sittings) > 1 else name
        made[run.id] = Draft(replace(run, name=label or ""), rows)
    if len(made) > 1:
        say(f"The files are of {len(made)} evaluations that share questions, so each becomes a run of its own.")
    return list(made.values())


def _check_kind(benchmark: Benchmark) -> None:
    task = task_of(benchmark.task)
    runs_code = task.checker and task.checker.runs_code
    if task.follows_up or runs_code:
        need = "running the model's code" if runs_code else "further requests, such as a judge's"
        raise UsageError(f"Scoring {benchmark.name} takes {need}, which an import never does. Use `apieval run`.")


def _match(records: Sequence[Record], loaded: Loaded) -> list[Match]:
    """With --subject, a row of another subject is left out, once it is known to be of this benchmark."""
    try:
        return Matcher(loaded.dataset.items).match(records)
    except Stranger as error:
        if not (loaded.spec.subject and all(map(_tells_its_subject, records))):
            raise
        try:
            (whole,) = Loader(lambda _: None).load(loaded.asked, replace(loaded.spec, subject=()))
        except UsageError:
            raise error from None
    wanted = {item.id for item in loaded.dataset.items}
    matches = [match for match in Matcher(whole.dataset.items).match(records) if match.item.id in wanted]
    if not matches:
        raise UsageError(f"No row is of {some(loaded.spec.subject)}. Check --subject, or leave it out.")
    return matches


def _tells_its_subject(record: Record) -> bool:
    """Where a row does not, --subject says what it is of, and cannot leave it out."""
    return bool(record.question or record.prompt or record.subject or "/" in record.id)


def _sittings(matches: Sequence[Match]) -> list[list[Match]]:
    """Evaluations of different subjects make one run. Two that asked the same question cannot."""
    found: dict[str, list[Match]] = {}
    for match in matches:
        found.setdefault(match.record.log.sitting, []).append(match)
    asked = Counter(id for own in found.values() for id in {match.item.id for match in own})
    return list(found.values()) if max(asked.values()) > 1 else [list(matches)]
