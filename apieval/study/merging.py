"""Which options a run gets: its model's over its benchmark's, over the flags, over the top of the file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from apieval.options import OPTIONS, flag, name_for
from apieval.roles import JUDGE
from apieval.specs import Options
from apieval.study.file import StudyTable


def over(under: Options, above: Options) -> Options:
    """The nearer of two rivals replaces the other, and pairs such as headers are merged by name."""
    merged = {name: value for name, value in under.items() if _rival(name) not in above} | above
    for name in under.keys() & above.keys():
        if _is_pairs(name):
            merged[name] = _merged_pairs(name, under[name], above[name])
    return merged


def _rival(name: str) -> str:
    return OPTIONS[name].option.rival


def _is_pairs(name: str) -> bool:
    return OPTIONS[name].option.is_pairs


def _merged_pairs(name: str, under: Sequence[str], above: Sequence[str]) -> list[str]:
    def key(pair: str) -> str:
        if OPTIONS[name].option.form == "header":  # it may be written as NAME: VALUE, in either case
            pair = pair.replace(":", "=").lower()
        return pair.partition("=")[0].strip()

    replaced = set(map(key, above))
    return [*(pair for pair in under if key(pair) not in replaced), *above]


def limited(table: StudyTable, limit: int | None) -> StudyTable:
    """`--limit` is how a study is tried cheaply, so it also replaces a table's `margin`, or its larger `limit`."""
    if limit is None or table.options.get("limit", limit) < limit:
        return table
    kept = {name: value for name, value in table.options.items() if name not in ("limit", "margin")}
    return replace(table, options=kept)


def of_pair(top: StudyTable, model: StudyTable, benchmark: StudyTable) -> Options:
    options = over(over(top.options, benchmark.options), model.options)
    if "benchmark" in benchmark.options:
        options["benchmark"] = benchmark.options["benchmark"]
    return options | {"currency": currency_of("price_in", top, model, benchmark)}


def currency_of(price: str, top: StudyTable, model: StudyTable, benchmark: StudyTable) -> str | None:
    """That of the table in which the price stands. A model in won must not turn its judge's dollars into won."""
    priced = next((table for table in (model, benchmark) if price in table.options), top)
    return (top.options | priced.options).get("currency")


def relevant(options: Options, used: set[str]) -> Options:
    """An option such as `judge_base_url` at the top is no fault in a run that has no judge, if another has one."""

    def is_idle(name: str) -> bool:
        needs = OPTIONS[name].option.needs
        return not used.isdisjoint(needs) and not any(options.get(each) for each in needs)

    return {name: value for name, value in options.items() if not is_idle(name)}


def contested(model: StudyTable, benchmark: StudyTable) -> Iterator[str]:
    for name, value in model.options.items():
        theirs = benchmark.options.get(name, value)
        differs = theirs != value or _rival(name) in benchmark.options
        if differs and not _is_pairs(name) and name not in ("model", "benchmark", "currency"):
            yield f"{model.place} has its own `{name}`, which is used in place of that of {benchmark.place}."


def unheeded(flags: Options, tables: Sequence[StudyTable]) -> Iterator[str]:
    for name in flags:
        own = [table.place for table in tables if {name, _rival(name)} & table.options.keys()]
        if own and not _is_pairs(name):
            yield f"{flag(name)} replaces only the study's top-level value. These keep their own: {'; '.join(own)}."


def doubts(top: StudyTable, table: StudyTable) -> Iterator[str]:
    own = table.options
    if "currency" in own and own.keys().isdisjoint(("price_in", "judge_price_in")):
        yield f"{table.place} has no prices, so its `currency` is not used. That of the cost cap goes at the top."
    has_another_judge = "judge" in top.options and own.get("judge") not in (None, "", top.options["judge"])
    of_a_judge = [name_for(name, JUDGE) for name, each in OPTIONS.items() if each.option.per_role]
    inherited = [name for name in of_a_judge if name in top.options and (_is_pairs(name) or name not in own)]
    if has_another_judge and inherited:
        yield (
            f"{table.place} has its own judge, which also gets the top-level {', '.join(inherited)}. "
            "To keep them to one judge, put them in the tables that use it."
        )
