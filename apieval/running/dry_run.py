"""What a run would send and cost, from its plan and what the store has seen of its model."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import cycle, islice

from apieval.cost.estimate import estimate, raise_high_end
from apieval.cost.history import Histories, History
from apieval.cost.lengths import RETRY_HIGH, Guess, Range, Seen, cut_off_shares, reply_length
from apieval.cost.totals import Conversion, Payee
from apieval.providers import tokens
from apieval.providers.traffic import body_for
from apieval.redaction import masked
from apieval.rescoring import following
from apieval.running.job import Job
from apieval.scoring import full_set
from apieval.store import batches, replies
from apieval.store.database import Store
from apieval.types import ANSWER, Json, ModelConfig, Request, Run

SAMPLE = 200  # requests that stand for the rest in what may be asked again


@dataclass(frozen=True)
class Step:
    """Requests of one run on one model config: its questions, its later turns, its grades, or what is asked again."""

    run: Run
    config: ModelConfig
    requests: int
    figures: Json  # see `estimate`

    @property
    def cost(self) -> Json:
        return dict(self.figures["cost"])

    @property
    def batch_cost(self) -> Json | None:
        return self.figures["batch_cost"] and dict(self.figures["batch_cost"])

    @property
    def payee(self) -> Payee:
        role = self.config.role
        return Payee.of(self.run.roles[role], self.run.label if role == ANSWER else "", self.cost)

    def as_json(self) -> Json:
        config = self.config
        return {
            "role": config.role,
            "longer": config.longer,
            "model": config.model,
            "requests": self.requests,
        } | self.figures


@dataclass(frozen=True)
class Forecast:
    run: Run
    items: int
    requests: Json  # counts of what is due now
    steps: Sequence[Step]  # the first is the questions themselves
    first_request: Json
    notes: Sequence[str]

    @property
    def has_batches(self) -> bool:
        return self.steps[0].batch_cost is not None

    def as_json(self, conversion: Conversion) -> Json:
        run, config = self.run, self.run.configs[0]
        first, *follow_ups = self.steps
        return {
            "run": run.id,
            "provider": config.provider,
            "model": config.model,
            "label": run.label,
            "benchmark": run.benchmark,
            "benchmark_label": run.benchmark_label,
            "prompt": run.prompt,
            "method": config.method,
            "items": self.items,
            "requests": self.requests,
            **first.figures,
            **(self._in_all(conversion) if follow_ups else {}),
            "follow_ups": [step.as_json() for step in follow_ups],
            "first_request": self.first_request,
            "notes": list(self.notes),
        }

    def _in_all(self, conversion: Conversion) -> Json:
        """`cost` is what a script sets a cap by, so it covers what follows too."""
        batched = [step.batch_cost or step.cost for step in self.steps]
        return {
            "cost": conversion.join([step.cost for step in self.steps]),
            "batch_cost": conversion.join(batched) if self.has_batches else None,
            "first_cost": self.steps[0].cost,
        }


class Forecaster:
    """Forecasts a command's runs in turn. A request that several of them share is counted in the first."""

    def __init__(self, db: Store, *, exact: bool) -> None:
        self._db, self._exact = db, exact
        self._histories = Histories(db)
        self._held = batches.held_keys(db)
        self._counted: set[str] = set()
        self._counter = functools.cache(tokens.ExactCounter)

    def forecast(self, job: Job) -> Forecast:
        run = job.run
        unsent = [request for request in job.missing if request.key not in self._held]
        own = [request for request in unsent if request.key not in self._counted]
        self._counted.update([request.key for request in own])
        answers = [request for request in own if request.config.role == ANSWER]
        history = self._histories.of(run)
        coming = [request for request in own if request.config.role != ANSWER]
        coming += self._foreseen(job)
        coming += _cut_off(run, answers, history.like)

        steps = [self._step(job, run.configs[0], answers, history)]
        for config in run.configs:
            if requests := [request for request in coming if request.config is config]:
                seen = history
                if config.role != ANSWER:
                    seen = _own_history(job, config)
                    requests += _asked_again(requests, seen.like)
                steps.append(self._step(job, config, requests, seen))
        counts = {"to_send": len(answers), "cached": job.cached, "in_batches": len(job.missing) - len(unsent)}
        if shared := len(unsent) - len(own):
            counts["shared"] = shared
        items = len({group.prompt.item.id for group in job.plan.request_groups})
        notes = [*run.notes, *full_set.notes(run), *_notes(job, answers, history)]
        return Forecast(run, items, counts, steps, _first_request(job, answers), notes)

    def _foreseen(self, job: Job) -> Iterator[Request]:
        """These rest on stand-in replies, so two are the same only at one step of one conversation."""
        foreseen = list(following.foresee(job.run, job.plan.request_groups, job.backlog.completions))
        beginnings = (
            {group.prompt.item.id: group.requests[0].key for group in job.plan.request_groups} if foreseen else {}
        )
        for request in foreseen:
            mark = f"{beginnings[request.prompt.item.id]} {request.prompt.step} {request.key}"
            if mark not in self._counted:
                self._counted.add(mark)
                yield request

    def _step(self, job: Job, config: ModelConfig, requests: Sequence[Request], history: History) -> Step:
        settings, endpoint = job.settings, job.plan.endpoint_of(config)
        own = job.plan.spec.models[config.role]
        effort = str(endpoint.given.get("reasoning_effort") or own.reasoning_effort or endpoint.rules.effort)
        published = dict(zip(("requests", "tokens"), endpoint.rules.limits, strict=False))
        given = {name: limit for name, limit in (("requests", settings.rpm), ("tokens", settings.tpm)) if limit}
        limits = (replies.limits(self._db, config) or published) | given
        length = reply_length(job.run, endpoint, requests, history.like, effort)
        vocabulary = endpoint.rules.vocabulary
        counter = self._counter(vocabulary) if self._exact and vocabulary and requests else None
        priced = functools.partial(
            estimate, endpoint, seen=history.every, limits=limits, batch=endpoint.batches, counter=counter
        )
        figures = priced(requests, length)
        if requests and config.cap and config.cap_origin == "default" and not config.longer:
            # More may be cut off and asked again than is expected, which only the high end allows for.
            expected, most = cut_off_shares(config.cap, length, history.like)
            sample = requests[:: len(requests) // SAMPLE + 1]
            longer = [following.requests_for(job.run, request.prompt, longer=True)[0] for request in sample]
            high = max(RETRY_HIGH * config.cap, *(usage.output for _, usage in history.like), 0)
            again = priced(longer, Guess(Range(high, high, high), ""))
            raise_high_end(figures, again, (most - expected) * len(requests) / len(sample))
        if not job.plan.endpoint.preset.batch:
            figures["batch_cost"] = None  # a judge is asked by batch only if the model is
        return Step(job.run, config, len(requests), figures)


def _first_request(job: Job, requests: Sequence[Request]) -> Json:
    endpoint, config = job.plan.endpoint, job.run.configs[0]
    first = requests[0] if requests else job.plan.request_groups[0].requests[0]
    sharing = islice((request for request in requests if request.prompt.prefix == first.prompt.prefix), 2)
    marked = bool(tokens.cacheable(sharing, endpoint.rules))
    return {
        "url": config.endpoint + config.path if endpoint.base_url else config.path,
        "headers": dict(config.headers),
        "body": masked(body_for(first, endpoint, mark=marked)),
        "key": first.key,
    }


def _own_history(job: Job, config: ModelConfig) -> History:
    """A judge's replies to this very run, as after a pilot."""
    stored = [each for each in following.replied(job.run, job.backlog.completions) if each.config is config]
    seen = [(each.prompt, each.reply.usage) for each in stored if each.reply and each.reply.usage]
    return History(seen, seen)


def _asked_again(requests: Sequence[Request], seen: Seen) -> list[Request]:
    """A judge that gave no usable grade is asked again, as often as it has been so far."""
    firsts = sum(not prompt.sample for prompt, _ in seen)
    if not firsts:
        return []
    fresh = [request for request in requests if not request.prompt.sample]
    return list(islice(cycle(fresh), round(len(fresh) * (len(seen) - firsts) / firsts)))


def _cut_off(run: Run, requests: Sequence[Request], seen: Seen) -> Iterator[Request]:
    """As large a share of the requests as the cap has cut off before, with the larger cap."""
    cap = run.configs[0].cap
    if not (seen and cap) or not any(config.longer and config.cap_origin != "benchmark" for config in run.configs):
        return
    fresh = [request for request in requests if not request.config.longer]
    share = sum(usage.output >= cap for _, usage in seen) / len(seen)
    for request in fresh[: round(share * len(fresh))]:
        yield from following.requests_for(run, request.prompt, longer=True)[:1]


def _notes(job: Job, requests: Sequence[Request], history: History) -> Iterator[str]:
    run, config, retired = job.run, job.run.configs[0], job.plan.endpoint.rules.retired
    if not config.greedy and run.samples == 1:
        yield f"{config.model} is not decoded greedily with these settings, so its replies will vary."
    if retired:
        tense = "was" if retired <= date.today().isoformat() else "is"
        yield f"{config.model} {tense} due to be shut down on {retired}."
    if job.plan.spec.model.retry_truncated and config.cap_origin != "default" and requests and not history.like:
        yield "What --retry-truncated asks again is not in this estimate. A small run such as --limit 100 would add it."
