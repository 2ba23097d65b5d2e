"""What follows from replies: the same prompt with a larger cap, a next turn, a judge's grade."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice
from statistics import fmean

from apieval import screening
from apieval.grading.outcomes import next_prompts, read, roles_of
from apieval.grading.tasks import task_of
from apieval.grading.turns import said
from apieval.jsontext import utf8
from apieval.planning.keys import request
from apieval.rescoring import deciding
from apieval.roles import ANSWER
from apieval.scoring.provenance import is_imported
from apieval.store import replies
from apieval.store.completions import completions
from apieval.store.database import Store
from apieval.types import NEEDS_ROOM, CheckResult, Completion, Prompt, Reply, Request, RequestGroup, Run


def catch_up(db: Store, run: Run, request_groups: list[RequestGroup]) -> list[Completion]:
    """Extend the groups as far as the stored replies lead, and give their completions, screened."""
    known, follows = replies.findings(db), bool(roles_of(run))
    stored = list(completions(db, request_groups))
    while True:
        screened = screening.screen(run, stored, known)
        # A reply goes for a second opinion only once its slow check has not credited it either.
        checked = deciding.checked(db, run, read(run, screened)) if follows and task_of(run.task).checker else {}
        grown = {
            at: extended
            for at, completion in enumerate(screened)
            if (follows or completion.finding)
            and (extended := extend(run, request_groups[at], completion, checked)) is not request_groups[at]
        }
        if not grown:
            return screened
        for (at, group), completion in zip(grown.items(), completions(db, list(grown.values())), strict=True):
            request_groups[at], stored[at] = group, completion


def extend(run: Run, group: RequestGroup, completion: Completion, checked: Mapping[str, CheckResult]) -> RequestGroup:
    """One step further, or the same group if nothing follows yet. Nothing is built on a reply that is asked again."""
    if longer := _with_room(run, group, completion):
        return longer
    repeats = [_with_room(run, *each) for each in zip(group.later, completion.later, strict=True)]
    if any(repeats):
        return replace(group, later=tuple(longer or each for longer, each in zip(repeats, group.later, strict=True)))
    if (kept := _still_following(run, completion, checked)) < len(group.later):
        return replace(group, later=group.later[:kept])
    if prompts := next_prompts(run, completion, checked):
        return replace(group, later=(*group.later, *(RequestGroup(requests_for(run, prompt)) for prompt in prompts)))
    return group


def _with_room(run: Run, group: RequestGroup, completion: Completion) -> RequestGroup | None:
    """The request group with a larger cap, if its reply needs one and the run has one."""
    if group.longer or not (completion.finding and completion.finding.cause in NEEDS_ROOM):
        return None
    longer = requests_for(run, group.prompt, longer=True)
    return replace(group, longer=longer) if longer else None


def _still_following(run: Run, completion: Completion, checked: Mapping[str, CheckResult]) -> int:
    """How many of the later turns and grades are what the replies before them call for.

    A reply can be replaced after it was graded, as when it was spoilt or two stores were merged.
    """
    kept = 0
    while kept < len(completion.later):
        so_far = replace(completion, later=completion.later[:kept])
        if any(each.is_waiting for each in so_far.thread):
            return len(completion.later)
        due = next_prompts(run, so_far, checked)
        asked = [each.prompt for each in completion.later[kept : kept + len(due)]]
        if not due or list(map(_as_stored, due)) != list(map(_as_stored, asked)):
            break
        kept += len(due)
    return kept


def _as_stored(prompt: Prompt) -> object:
    return prompt.role, prompt.step, [utf8(message.text) for message in prompt.messages]


def requests_for(run: Run, prompt: Prompt, *, longer: bool = False) -> tuple[Request, ...]:
    return tuple(
        request(config, prompt) for config in run.configs if (config.role, config.longer) == (prompt.role, longer)
    )


def replied(run: Run, stored: Sequence[Completion]) -> list[Completion]:
    """Every turn and grade that has its reply."""
    stored = stored if roles_of(run) else ()
    return [each for first in stored for each in first.thread if each.reply]


def foresee(run: Run, request_groups: Sequence[RequestGroup], screened: Sequence[Completion]) -> Iterator[Request]:
    """The requests that would follow if every missing reply were a usual one. For a dry run."""
    roles = roles_of(run)
    # A pilot's answers show how much a next turn and a judge will have to read.
    lengths = [len(said(each.reply)) for each in replied(run, screened) if each.prompt.role == ANSWER]

    def usual(prompt: Prompt) -> Reply:
        text = roles[prompt.role].usual_reply
        if lengths and prompt.role == ANSWER:
            text = "".join(islice(cycle(text), round(fmean(lengths))))
        return Reply(text)

    def supposed(group: RequestGroup, stored: Completion | None = None) -> Completion:
        if stored and not stored.is_waiting:
            return stored
        return Completion(group.prompt, group.current[0].config, usual(group.prompt))

    for group, stored in zip(request_groups, screened, strict=True) if roles else ():
        if stored.is_waiting and is_imported(run):
            continue
        later = tuple(map(supposed, group.later, stored.later))
        first = supposed(group, stored)
        while prompts := next_prompts(run, replace(first, later=later)):
            coming = [RequestGroup(requests_for(run, prompt)) for prompt in prompts]
            yield from (each.requests[0] for each in coming)
            later += tuple(map(supposed, coming))
