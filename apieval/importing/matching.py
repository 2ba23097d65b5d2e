"""Give each record its question: by text, else by id, else by row order. If one does not fit, none is imported."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from operator import attrgetter

from apieval.benchmarks.subjects import suggest
from apieval.grading.labels import key_of
from apieval.groups import grouped
from apieval.importing.checking import SAME_DATA, SHIFTED, Match, MatchChecker, quoted
from apieval.importing.finding import QuestionFinder, fold, squeeze
from apieval.importing.records import Log, LogRecord, Mismatch, NotInBenchmark
from apieval.types import Item

TEXT, ID, ORDER = "text", "id", "row order"
STEADY_ROWS = 3  # rows whose numbers must go up with their questions' before the numbers are taken to mean those
_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})(?:\.0)?", re.DOTALL)
_COPY_MARK = re.compile(r"-[0-9a-f]{6}(?:-\d+)?$")  # what a benchmark adds to an id that its source repeats
_WORD = re.compile(r"[^\W_]+")
_IGNORE_IDS = "If the ids mean something else, --column id= ignores them."


def _number(id: str) -> int | None:
    found = _NUMBERED.fullmatch(id)
    return int(found[2]) if found else None


def _source_id(item: Item) -> str:
    return _COPY_MARK.sub("", item.id)


def _content(item: Item) -> tuple[object, ...]:
    """What is the same in two copies of a question."""
    return *map(squeeze, (item.passage, item.question, *item.choices)), key_of(item)


@dataclass
class _Numbering:
    """How far the numbers of one file's rows are ahead of their questions' places, in one subject."""

    offset: int
    rows: int = 0
    is_steady: bool = True


class Matcher:
    def __init__(self, items: Sequence[Item]) -> None:
        self._items = items
        self._finder = QuestionFinder(items)
        self._checker = MatchChecker(items, self._finder)
        self._subjects: dict[str, list[Item]] = grouped(items, attrgetter("subject"))
        self._places = {item.id: at for each in self._subjects.values() for at, item in enumerate(each)}  # by subject
        self._by_id = {item.id: item for item in items}
        self._copies = grouped((item for item in items if _COPY_MARK.search(item.id)), _source_id)
        self._folded = {fold(subject): subject for subject in self._subjects}
        self._categories = {fold(item.category) for item in items}
        self._named_in = cache(self._subject_in)
        self._taken: set[tuple[str, str, str]] = set()

    def match(self, records: Iterable[LogRecord]) -> list[Match]:
        matches: list[Match] = []
        for rows in grouped(records, lambda record: self._group(record.log)).values():
            log = rows[0].log
            if any(record.question or record.prompt for record in rows):
                matches += self._by_text(log, rows)
            else:
                matches += self._without_text(log, rows)
        return matches

    def _group(self, log: Log) -> object:
        """Says which files are matched together. A batch's results and errors are, as they share their numbering."""
        if not log.is_batch:
            return log
        return self._named_in(*log.titles) if len(self._subjects) > 1 else None

    def _subject_in(self, *titles: str) -> str | None:
        """The subject that a name such as `kmmlu_direct_criminal_law` holds: the longest, as Law is one too."""
        for title in titles:
            words = _WORD.findall(title[:200])
            runs = {fold("".join(words[start:end])) for end in range(len(words) + 1) for start in range(end)}
            if found := runs & self._folded.keys():
                return self._folded[max(sorted(found), key=len)]
        return None

    def _identified(self, record: LogRecord) -> Item | None:
        """The question whose own id the record has. That of a user's exam is its subject and the exam's number."""
        if item := self._by_id.get(record.id):
            return item
        if record.id in self._copies:
            return self._copy(record)
        subject = self._folded.get(fold(record.subject)) or (self._items[0].subject if len(self._subjects) == 1 else "")
        item = self._by_id.get(f"{subject}/{record.id}")
        # Where ours merely count from 0, a bare number may as well count from 1.
        return item if item and f"{subject}/0" not in self._by_id else None

    def _copy(self, record: LogRecord) -> Item:
        """Of the questions that have one id in the benchmark's source, the one that the rest of the record fits."""
        fitting = self._fitting(record, self._copies[record.id], ID)
        if len({_content(match.item) for match in fitting}) > 1:
            cause = f"its id could be {fitting[0].item.id} or {fitting[1].item.id}"
            raise Mismatch(record, cause, "Write one of those, or add the questions to the rows.")
        places = {(record.log.evaluation, match.item.id, record.sample): match.item for match in fitting}
        place = min(places, key=lambda place: place in self._taken)
        self._taken.add(place)
        return places[place]

    def _fitting(self, record: LogRecord, items: Sequence[Item], way: str) -> list[Match]:
        """The matches that pass every check. There is at least one."""
        fitting, errors = [], []
        for item in items:
            try:
                fitting.append(self._checker.check(record, item, way))
            except Mismatch as error:
                errors.append(error)
        if not fitting:
            raise errors[0]
        return fitting

    def _by_text(self, log: Log, rows: Sequence[LogRecord]) -> Iterator[Match]:
        numberings: dict[str, _Numbering] = {}
        following: Counter[str] = Counter()  # in each subject, the place after that of its last match
        for record in rows:
            fitting = self._fitting(record, self._candidates(record), TEXT)
            match = fitting[0] if len(fitting) == 1 else self._choose(fitting, numberings, following)
            following[match.item.subject] = self._places[match.item.id] + 1
            self._taken.add((log.evaluation, match.item.id, record.sample))
            yield self._checker.accept(self._check_id(match, numberings))

    def _candidates(self, record: LogRecord) -> list[Item]:
        if not (record.question or record.prompt):
            raise Mismatch(record, "it has no question, though other rows have", "Fill it in, or remove the row.")
        found = self._finder.asking(record.question, record.passage) if record.question else []
        found = found or self._finder.within(record.passage + record.question)
        # A prompt beside the question must be for the same one. It may also be no more than a prompt's name.
        if record.prompt and not any(self._finder.holds(item, record.prompt) for item in found):
            prompted = self._finder.within(record.prompt)
            if found and prompted:
                raise Mismatch(record, f"its question is {found[0].id}, but its prompt asks {prompted[0].id}", SHIFTED)
            found = found or prompted
        elif record.prompt:
            found = [item for item in found if self._finder.holds(item, record.prompt)]
        if not found:
            text = record.question or record.prompt.rpartition("\n\n")[2] or record.prompt
            ignore = f"--column {'question' if record.question else 'prompt'}= ignores a text that was rewritten."
            advice = f"{SAME_DATA} {ignore}" if record.log.is_table else SAME_DATA
            raise NotInBenchmark(record, f"the benchmark has no question {quoted(text)}", advice)
        return found

    def _choose(self, fitting: list[Match], numberings: dict[str, _Numbering], following: Counter[str]) -> Match:
        """Picks one of several questions that fit. Benchmarks repeat questions, and reuse wordings."""
        record = fitting[0].record
        number, subject = _number(record.id), self._named_in(*record.log.titles)

        def fits_numbering(item: Item) -> bool:
            numbering = numberings.get(item.subject, _Numbering(0))
            return numbering.is_steady and number == self._places[item.id] + numbering.offset

        for holds in (
            lambda item: item is self._by_id.get(record.id),
            lambda item: item.subject == subject,
            fits_numbering,
            lambda item: (record.log.evaluation, item.id, record.sample) not in self._taken,
            lambda item: self._places[item.id] == following[item.subject],
        ):
            fitting = [match for match in fitting if holds(match.item)] or fitting
        # Shuffled options also fit a copy of the question that has them in another order. Either is then graded alike.
        is_shown = all("options" in match.checked and "key" in match.checked for match in fitting)
        if not is_shown and len({_content(match.item) for match in fitting}) > 1:
            cause = f"its question could be {fitting[0].item.id} or {fitting[1].item.id}"
            raise Mismatch(record, cause, "Add the options, the passage or an id such as those to the rows.")
        return fitting[0]

    def _check_id(self, match: Match, numberings: dict[str, _Numbering]) -> Match:
        """Checks that an id of ours is the question's, and that numbers which rose with the questions still do."""
        record, item = match.record, match.item
        number = _number(record.id)
        if record.id == item.id:
            return match._replace(checked=(*match.checked, "id")) if match.way == TEXT else match
        if record.id in self._by_id and not record.id.isdecimal():
            raise Mismatch(record, f"its id is {record.id}, but by {match.way} it is {item.id}", SHIFTED)
        if number is None:
            return match
        offset = number - self._places[item.id]
        numbering = numberings.setdefault(item.subject, _Numbering(offset))
        if offset == numbering.offset:
            numbering.rows += 1
        elif record.log.is_table and numbering.is_steady and (numbering.rows >= STEADY_ROWS or match.way == ORDER):
            expected = self._places[item.id] + numbering.offset
            cause = f"its id is {record.id}, but by {match.way} it is {item.id}, which should be number {expected}"
            raise Mismatch(record, cause, f"{SHIFTED} {_IGNORE_IDS}")
        else:
            numbering.is_steady = False
        return match

    def _without_text(self, log: Log, rows: Sequence[LogRecord]) -> list[Match]:
        named = [self._identified(record) for record in rows]
        if all(named) or any(item and not row.id.isdecimal() for row, item in zip(rows, named, strict=True)):
            return self._checked(rows, named, ID)
        count = len({record.id or id(record) for record in rows})
        pools = [self._pool(record, count, has_targets=bool(rows[0].target)) for record in rows]
        numbers = [number for record in rows if (number := _number(record.id)) is not None]
        prefixes = {(id(pool), row.id.rstrip("0123456789.")) for row, pool in zip(rows, pools, strict=True)}
        subjects = len(set(map(id, pools)))
        # Ids that end in digits may be random, or may count the rows of all subjects together.
        is_numbered = len(numbers) == len(rows) and len(prefixes) == subjects
        is_running = subjects > 1 and _runs_on(numbers, pools)
        if is_numbered and not is_running:
            return self._by_number(log, rows, pools, numbers)
        if not log.is_table:
            cause = "it has no question, and its id does not tell which it answers"
            raise Mismatch(rows[0], cause, "Import the batch's file of requests with it.")
        return self._by_order(rows, pools, is_numbered=is_numbered)

    def _pool(self, record: LogRecord, count: int, *, has_targets: bool) -> Sequence[Item]:
        """The questions among which a record's number or place counts. Its file has replies to `count` of them."""
        if subject := self._folded.get(fold(record.subject)):
            return self._subjects[subject]
        if record.subject and fold(record.subject) not in self._categories:
            hint = suggest(record.subject, self._subjects)
            advice = f"{hint} If the column means something else, --column subject= ignores it."
            raise NotInBenchmark(record, f"the benchmark has no subject {quoted(record.subject)} here", advice)
        if subject := self._named_in(record.id.rstrip("0123456789")):
            return self._subjects[subject]
        if len(self._subjects) == 1:
            return self._items
        # A file's name is only a hint, so the correct answers or the number of rows must confirm it.
        subject = self._named_in(*record.log.titles)
        if subject and (has_targets or count == len(self._subjects[subject])):
            return self._subjects[subject]
        if has_targets:
            return self._items
        add = "add a column of subjects" if record.log.is_table else "import the batch's file of requests with it"
        raise Mismatch(record, "nothing says which subject it is of", f"Give one --subject, or {add}.")

    def _by_number(
        self, log: Log, rows: Sequence[LogRecord], pools: Sequence[Sequence[Item]], numbers: Sequence[int]
    ) -> list[Match]:
        """Matches ids such as `task_17`. They count from 0 or from 1, and only one of the two may fit."""
        fitting, errors = [], []
        for first in (0, 1) if min(numbers) else (0,):
            places = zip(pools, (number - first for number in numbers), strict=True)
            items = [pool[at] if at < len(pool) else None for pool, at in places]
            try:
                fitting.append(self._checked(rows, items, ID))
            except Mismatch as error:
                errors.append(error)
        if not fitting:
            raise errors[-1]
        if len(fitting) > 1:
            advice = (
                f"Write ids such as {fitting[1][0].item.id}, or go by row order with --column id="
                if log.is_table
                else "Import the batch's file of requests or of errors with it."
            )
            raise Mismatch(rows[0], "the ids could count from 0 or from 1, and nothing tells which", advice)
        return fitting[0]

    def _by_order(
        self, rows: Sequence[LogRecord], pools: Sequence[Sequence[Item]], *, is_numbered: bool
    ) -> list[Match]:
        seen: Counter[tuple[int, str]] = Counter()
        items = []
        for record, pool in zip(rows, pools, strict=True):
            at = seen[id(pool), record.sample]
            seen[id(pool), record.sample] += 1
            items.append(pool[at] if at < len(pool) else None)
        return self._checked(rows, items, ORDER, numbers=is_numbered)

    def _checked(
        self, rows: Sequence[LogRecord], items: Sequence[Item | None], way: str, *, numbers: bool = False
    ) -> list[Match]:
        checker = self._checker.fresh_copy()
        numberings: dict[str, _Numbering] = {}
        matches = []
        for record, item in zip(rows, items, strict=True):
            if item is None and way == ID:
                raise NotInBenchmark(
                    record, f"its id {quoted(record.id)} is of no question", f"{SAME_DATA} {_IGNORE_IDS}"
                )
            if item is None:
                raise Mismatch(record, "its subject has more rows than questions", f"{SHIFTED} {SAME_DATA}")
            match = checker.accept(checker.check(record, item, way))
            if record.id == item.id:
                match = match._replace(checked=(*match.checked, "id"))
            matches.append(self._check_id(match, numberings) if numbers else match)
        return matches


def _runs_on(numbers: Sequence[int], pools: Sequence[Sequence[Item]]) -> bool:
    """Whether no number is used twice, and each subject's numbers go on from those of the one before."""
    rows = sorted(zip(numbers, map(id, pools), strict=False))
    changes = sum(before[1] != after[1] for before, after in pairwise(rows))
    return len(set(numbers)) == len(numbers) and changes == len(set(map(id, pools))) - 1
