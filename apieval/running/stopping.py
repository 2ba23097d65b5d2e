"""When a run's replies show that sending more would waste money, and what the user can do about it."""

from collections import Counter
from collections.abc import Sequence

from apieval.grading.outcomes import is_understood, ungraded
from apieval.notes import Command, info
from apieval.options import flag
from apieval.planning.plan import Plan
from apieval.roles import ANSWER
from apieval.running.backlog import LEAST_SPOILT, is_most
from apieval.running.remedies import room_to_think
from apieval.scoring.diagnosis import MANY
from apieval.screening import describe
from apieval.sending.tally import Stop
from apieval.types import NEEDS_ROOM, Cause, Completion, Finding, Run

UNDETERMINED = "undetermined"  # the cause of a stop, and of an incomplete run, that a mended server would undo

_AGAIN = "Then run the same command again: it asks only those questions again, and the ones not yet asked."
_REMEDIES: dict[Cause, str] = {
    "notice": "That is a server's notice, and not an answer. Wait for the server to recover.",
    "model": "Have the server answer with one model. If the model has changed for good, give a new --revision instead.",
    "context": "Raise the server's context size: num_ctx or OLLAMA_CONTEXT_LENGTH on Ollama, -c on llama.cpp, "
    "--max-model-len on vLLM. Fewer --shots would also fit, as a run of its own.",
    "thinking": "Have the server honour the setting. To measure the model with its thinking, give "
    "{effort} low instead.",
}


def of_role(role: str, completions: Sequence[Completion]) -> list[Completion]:
    """With the turns or grades that followed."""
    return [each for completion in completions for each in completion.thread if each.prompt.role == role]


def spoilt_by_server(completions: Sequence[Completion]) -> list[Completion]:
    return [each for each in completions if each.is_waiting and each.finding and each.finding.cause not in NEEDS_ROOM]


def lasting_fault(completions: Sequence[Completion]) -> Stop | None:
    """For one role's completions, once asking again has not helped. A few spoilt replies hold nothing else back."""
    spoilt = spoilt_by_server(completions)
    arrived = sum(bool(each.reply or each.finding) for each in completions)
    return explain_fault(spoilt) if len(spoilt) >= LEAST_SPOILT and len(spoilt) > MANY * arrived else None


def explain_fault(spoilt: Sequence[Completion]) -> Stop:
    finding: Finding = Counter(each.finding for each in spoilt if each.finding).most_common(1)[0][0]
    remedy = _REMEDIES[finding.cause].format(effort=flag("reasoning_effort", spoilt[0].config.role))
    return Stop(
        UNDETERMINED,
        f"Some replies for {spoilt[0].config.model} are not scored, because {describe(finding)}. "
        f"{remedy} {_AGAIN} "
        f"If these replies really are what you mean to measure, add --accept {finding.cause}.",
    )


def bad_start(plan: Plan, role: str, completions: Sequence[Completion]) -> Stop | None:
    """Whether most of a role's first replies are of no use, so that the run would cost far more than its estimate."""
    run, config = plan.run, plan.run.roles[role]
    arrived = [each for each in of_role(role, completions) if each.reply or each.finding]
    cut_off = sum(_needed_room(each) for each in arrived)
    more_room = room_to_think(plan.endpoint_of(config), config)
    if is_most(cut_off, len(arrived)):
        return Stop(
            "setup",
            f"Stopped early: of the first {len(arrived)} replies from {config.model}, {cut_off} were cut off at the "
            f"output cap of {config.cap:,} tokens, so the run will cost more than its estimate. To go on, run the same "
            f"command again: it asks what is cut off a second time, with more room. To ask only once, add {more_room}.",
        )
    if role == ANSWER:
        return None
    failed = ungraded(run, completions)
    if not is_most(len(failed), len(failed) + sum(is_understood(run, each) for each in arrived)):
        return None
    if is_most(sum(bool(each.reply and each.reply.stop == "length") for each in failed), len(failed)):
        return Stop(
            "setup", f"Stopped early: the output cap cut off most of the first grades. Run again with {more_room}."
        )
    return no_grades(run, len(failed))


def _needed_room(completion: Completion) -> bool:
    if completion.reply:
        return completion.config.gives_room and completion.reply.stop != "length"
    return bool(completion.finding and completion.finding.cause in NEEDS_ROOM)


def no_grades(run: Run, turns: int) -> Stop:
    show = Command(f"show {run.id}", "--status ungraded")
    return Stop(UNDETERMINED, info("too_few_grades", turns=turns, show=show))
