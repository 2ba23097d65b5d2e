"""Which options a cell gets: its model's over its benchmark's, over the flags, over the top of the file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from apieval.settings import JUDGES_OWN, PAIRED, flag
from apieval.study.file import Table
from apieval.types import Json

# Two ways to say one thing. The nearer of them replaces the other.
_RIVALS = {"limit": "margin", "margin": "limit", "fallback": "fallback_url", "fallback_url": "fallback"}
_OF_A_JUDGE = [f"judge_{name}" for name in JUDGES_OWN]
_GOES_WITH = {
    **dict.fromkeys(("judge_prompt", *_OF_A_JUDGE), ("judge",)),
    "no_wait": ("batch",),
    "fallback_model": ("fallback", "fallback_url"),
}


def over(under: Json, above: Json) -> Json:
    merged = {name: value for name, value in under.items() if _RIVALS.get(name) not in above} | above
    for name in PAIRED:
        if name in under and name in above:
            merged[name] = _merged_pairs(name, under[name], above[name])
    return merged


def _merged_pairs(name: str, under: Sequence[str], above: Sequence[str]) -> list[str]:
    def key(pair: str) -> str:
        if name.endswith("header"):  # it may be written as NAME: VALUE, in either case
            pair = pair.replace(":", "=").lower()
        return pair.partition("=")[0].strip()

    replaced = set(map(key, above))
    return [*(pair for pair in under if key(pair) not in replaced), *above]


def limited(table: Table, limit: int | None) -> Table:
    """`--limit` is how a study is tried cheaply, so it also replaces a table's `margin`, or its larger `limit`."""
    if limit is None or table.options.get("limit", limit) < limit:
        return table
    kept = {name: value for name, value in table.options.items() if name not in ("limit", "margin")}
    return replace(table, options=kept)


def of_cell(top: Table, model: Table, benchmark: Table) -> Json:
    options = over(over(top.options, benchmark.options), model.options)
    if "benchmark" in benchmark.options:
        options["benchmark"] = benchmark.options["benchmark"]
    return options | {"currency": currency_of("price_in", top, model, benchmark)}


def currency_of(price: str, top: Table, model: Table, benchmark: Table) -> str | None:
    """That of the table in which the price stands. A model in won must not turn its judge's dollars into won."""
    priced = next((table for table in (model, benchmark) if price in table.options), top)
    return (top.options | priced.options).get("currency")


def relevant(options: Json, used: set[str]) -> Json:
    """An option such as `judge_base_url` at the top is no fault in a cell that has no judge, if another has one."""

    def is_idle(name: str) -> bool:
        needs = _GOES_WITH.get(name, ())
        return not used.isdisjoint(needs) and not any(options.get(each) for each in needs)

    return {name: value for name, value in options.items() if not is_idle(name)}


def contested(model: Table, benchmark: Table) -> Iterator[str]:
    for name, value in model.options.items():
        theirs = benchmark.options.get(name, value)
        differs = theirs != value or _RIVALS.get(name) in benchmark.options
        if differs and name not in (*PAIRED, "model", "benchmark", "currency"):
            yield f"{model.place} has its own `{name}`, which is used in place of that of {benchmark.place}."


def unheeded(flags: Json, tables: Sequence[Table]) -> Iterator[str]:
    for name in flags:
        own = [table.place for table in tables if {name, _RIVALS.get(name)} & table.options.keys()]
        if own and name not in PAIRED:
            yield f"{flag(name)} replaces only the study's top-level value. These keep their own: {'; '.join(own)}."


def doubts(top: Table, table: Table) -> Iterator[str]:
    own = table.options
    if "currency" in own and own.keys().isdisjoint(("price_in", "judge_price_in")):
        yield f"{table.place} has no prices, so its `currency` is not used. That of the cost cap goes at the top."
    has_another_judge = "judge" in top.options and own.get("judge") not in (None, "", top.options["judge"])
    inherited = [name for name in _OF_A_JUDGE if name in top.options and (name in PAIRED or name not in own)]
    if has_another_judge and inherited:
        yield (
            f"{table.place} has its own judge, which also gets the top-level {', '.join(inherited)}. "
            "To keep them to one judge, put them in the tables that use it."
        )
