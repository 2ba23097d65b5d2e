"""Print a dry run. That of several runs is a budget: each model's runs, subtotals by model, and one total."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from apieval.cost.lengths import GUESSED
from apieval.cost.totals import Payee, Total, add, by_currency, sum_if_known
from apieval.reporting.console import duration, money, out, safe
from apieval.reporting.grouping import Name, remarks
from apieval.reporting.subtotals import with_role
from apieval.reporting.terminal.layout import Fact, facts, grid
from apieval.running.dry_run import Forecast, Step
from apieval.running.quote import Cap, Quote
from apieval.types import ANSWER, JUDGE, Json, Run
from apieval.words import plural, some

RANGE = ("amount", "low", "high")
COST_HEADERS = ("Cost", "Low", "High")
UNPRICED = "unknown. In a study, a model's own price goes in its table."
MILLION = 1_000_000


def question(quote: Quote) -> str:
    """What is asked before a command pays much."""
    rate = f" at {quote.cost.rate:,.10g} won to the dollar" if quote.cost.rate else ""
    cap = f", cost cap {money(quote.cap.amount, quote.cap.currency)}" if quote.cap else ""
    return f"{quote.requests:,} requests. Estimate: {_in_words(quote.cost)}{rate}{cap}. Send?"


def show_quote(quote: Quote) -> None:
    _show_request(quote.forecasts[0].first_request)
    notes = [("Note", note) for note in _notes(quote.forecasts)]
    currency = ("Currency", " ".join(quote.cost.notes))
    if len(quote.steps) == 1:
        facts([*_one_step(quote), *_cap(quote.cap), currency, *notes])
    else:
        names = _names(quote.by_payee)
        facts(_scope(quote))
        _show_lines(quote, names)
        facts([*_basis(quote, names), *notes])
        _show_subtotals(quote, names)
        facts([("In all", _in_words(quote.cost)), *_batch(quote, names), *_cap(quote.cap), currency])
    out.print("\nNothing was sent.")


def _show_request(request: Json) -> None:
    body = dict(request["body"])
    texts = [("system", body.pop("system"))] if "system" in body else []
    texts += [(message["role"], message["content"]) for message in body.pop("messages", body.pop("input", []))]
    prompts = body.pop("prompt", [])
    texts += [("prompt", prompt) for prompt in ([prompts] if isinstance(prompts, str) else prompts)]
    lines = [f"First request: POST {request['url']}", *(f"{k}: {v}" for k, v in request["headers"].items())]
    lines.append(json.dumps(body, ensure_ascii=False))
    for role, content in texts:
        marked = not isinstance(content, str)
        lines.append(f"--- {role}{' (cached up to here)' * marked}\n{content[0]['text'] if marked else content}")
    out.print(safe("\n".join(lines)) + "\n---", soft_wrap=True)


def _scope(quote: Quote) -> Iterator[Fact]:
    first, *others = quote.forecasts
    if others:
        yield "Runs", f"{len(quote.forecasts):,}"
    else:
        yield ("Run", f"{Name.of_run(first.run).model} on {_paper(first.run)}: {plural(first.items, 'question')}")
    counts = sum((Counter(forecast.requests) for forecast in quote.forecasts), Counter[str]())
    said = [f"{quote.requests:,} to send", f"{counts['cached']:,} cached"]
    if counts["in_batches"]:
        said.append(f"{counts['in_batches']:,} in open batches")
    if counts["shared"]:
        said.append(f"{counts['shared']:,} shared between runs and counted once")
    yield "Requests", ", ".join(said)


def _one_step(quote: Quote) -> Iterator[Fact]:
    (step,) = quote.steps
    tokens, basis, limits = (step.figures[name] for name in ("tokens", "basis", "limits"))
    yield from _scope(quote)
    for side in ("input", "output") if step.requests else ():
        low, high = tokens[f"{side}_range"]
        yield side.title(), f"{tokens[side]:,} tokens ({low:,} to {high:,}): {basis[side]}"
    yield "Cost", _in_words(quote.cost) + (f", priced by {basis['price']}" if basis["price"] else "")
    yield from _batch(quote, _names(quote.by_payee))
    if limits:
        said = " and ".join(f"{limit:,.0f} {name}" for name, limit in limits.items())
        yield "Time", f"{duration(step.figures['seconds'])} at {said} a minute"
    else:
        yield "Time", "unknown until a run learns the rate limit, or --rpm or --tpm gives it"


def _paper(run: Run) -> str:
    return f"{Name.of_run(run).benchmark}, {run.prompt}"


def _names(payees: Collection[Payee]) -> dict[Payee, str]:
    """A model that is reached in two places is told apart by them."""
    names = {payee: with_role(payee.label or payee.model, payee.role) for payee in payees}
    uses = Counter(names.values())
    return {payee: name if uses[name] == 1 else f"{name} at {payee.endpoint}" for payee, name in names.items()}


def _show_lines(quote: Quote, names: dict[Payee, str]) -> None:
    """What each model is asked, in the currency of its prices."""
    headers = ["", "Requests", "Tokens in", "out", *COST_HEADERS]
    rows = []
    for payee, steps in quote.by_payee.items():
        rows.append([f"{names[payee]}, in {payee.currency}"])
        for name, line in _lines(quote, steps):
            tokens = [sum(step.figures["tokens"][side] for step in line) for side in ("input", "output")]
            cost = add([step.cost for step in line])
            rows.append([f"  {name}", _requests(line), *map(_count, tokens), *_range(cost)])
    grid(headers, rows)


def _lines(quote: Quote, steps: Sequence[Step]) -> Iterator[tuple[str, Sequence[Step]]]:
    """A line for each run or, if there is only one, for each of its steps. A judge's line covers every model."""
    if len(quote.forecasts) == 1:
        yield from ((_step_name(step, first=step is quote.steps[0]), [step]) for step in steps)
        return
    lines: dict[object, list[Step]] = {}
    for step in steps:
        lines.setdefault(step.run.id if step.config.role == ANSWER else _paper(step.run), []).append(step)
    yield from ((_paper(line[0].run), line) for line in lines.values())


def _step_name(step: Step, *, first: bool) -> str:
    if first:
        return "questions"
    if step.config.longer:
        return "asked again"
    return "later turns" if step.config.role == ANSWER else "grades"


def _show_subtotals(quote: Quote, names: dict[Payee, str]) -> None:
    batched = quote.batch_cost
    currency = quote.cost.whole["currency"]  # None if there are several
    title = f"By model, in {currency}" if currency else "By model"
    rows = []
    for payee, steps in quote.by_payee.items():
        cost = quote.cost.by_model[payee]
        row = {title: names[payee], "Requests": _requests(steps), "Currency": "" if currency else cost["currency"]}
        row |= zip(COST_HEADERS, _range(cost), strict=True)
        row["--batch"] = _range(batched.by_model[payee])[0] if batched and _has_batches(steps) else ""
        seconds = sum_if_known(step.figures["seconds"] for step in steps if step.requests)
        row["Time"] = duration(seconds) if seconds else ""
        rows.append(row)
    headers = [header for header in rows[0] if any(row[header] for row in rows)]
    grid(headers, [[row[header] for header in headers] for row in rows])


def _has_batches(steps: Iterable[Step]) -> bool:
    return any(step.batch_cost for step in steps)


def _requests(steps: Iterable[Step]) -> str:
    return f"{sum(step.requests for step in steps):,}"


def _count(tokens: int) -> str:
    return f"{tokens / MILLION:,.1f}M" if tokens >= MILLION else f"{tokens:,}"


def _range(cost: Json) -> list[str]:
    """Bare numbers, as the currency is named once."""
    if cost["amount"] is None:
        return ["unknown", "", ""]
    return [money(cost[name], cost["currency"]).removeprefix("$").split()[0] for name in RANGE]


def _in_words(total: Total) -> str:
    """What is known, by currency, and whose price is not."""
    priced = [cost for cost in total.by_model.values() if cost["amount"] is not None]
    said = []
    for currency, cost in by_currency(priced).items():
        amount, low, high = (money(cost[name], currency) for name in RANGE)
        said.append(f"{amount} ({low} to {high})")
    unpriced = [payee for payee, cost in total.by_model.items() if cost["amount"] is None]
    for role, prefix in ((ANSWER, "--"), (JUDGE, "--judge-")):
        if models := sorted({payee.label or payee.model for payee in unpriced if payee.role == role}):
            said.append(f"unknown for {', '.join(models)} (set it with {prefix}price-in and {prefix}price-out)")
    return ", plus ".join(said) or money(0, total.whole["currency"])


def _batch(quote: Quote, names: dict[Payee, str]) -> Iterator[Fact]:
    if not quote.batch_cost or quote.batch_cost.own == quote.cost.own:
        return
    paid = [payee for payee, cost in quote.cost.own.items() if cost["amount"]]
    live = [names[payee] for payee in paid if not _has_batches(quote.by_payee[payee])]
    yield "--batch", _in_words(quote.batch_cost) + (f", with {some(live)} at the usual price" if live else "")


def _cap(cap: Cap | None) -> Iterator[Fact]:
    if cap is None:
        return
    if cap.refusal:
        yield "Cost cap", f"The run would not start. {cap.refusal}"
        return
    limit, expected, high = (money(amount, cap.currency) for amount in (cap.amount, cap.expected, cap.high))
    if cap.holds(cap.high):
        yield "Cost cap", f"Fits --max-cost {limit}, even at the high end ({high})."
    elif cap.holds(cap.expected):
        yield "Cost cap", f"The expected {expected} fits --max-cost {limit}. The high end, {high}, does not."
    else:
        yield "Cost cap", f"The expected {expected} does not fit --max-cost {limit}. The command would stop early."


def _basis(quote: Quote, names: dict[Payee, str]) -> Iterator[Fact]:
    """What the figures rest on."""
    due = [step for steps in quote.by_payee.values() for step in steps if step.requests]
    for title, name in (("Prices", "price"), ("Input", "input")):
        sources: dict[str, dict[str, None]] = {}
        for step in due:
            source = step.figures["basis"][name] or UNPRICED
            sources.setdefault(_without_figures(source), {})[names[step.payee]] = None
        yield title, "\n".join(f"{', '.join(models)}: {source}" for source, models in sources.items())
    guessed = {step.run.id for step in due if step.figures["basis"]["output"] == GUESSED}
    if not guessed:
        yield "Output", "from stored replies" if due else ""
    elif len(guessed) == len(quote.forecasts):
        yield "Output", GUESSED
    else:
        yield "Output", f"for {len(guessed):,} of the runs, {GUESSED}"


def _without_figures(basis: str) -> str:
    """Stored replies correct each run's count by a factor of its own, which would make a line for each."""
    start, corrected, _ = basis.partition(", times ")
    return start + (", corrected by stored replies" if corrected else "")


def _notes(forecasts: Sequence[Forecast]) -> Iterator[str]:
    """Each note once, with the runs that it is about."""
    names = [Name.of_run(forecast.run) for forecast in forecasts]
    said = [(name, note) for name, forecast in zip(names, forecasts, strict=True) for note in forecast.notes]
    for note in remarks(said, names, exact=True):
        yield f"({note.about}) {note.text}" if len(names) > 1 else note.text
