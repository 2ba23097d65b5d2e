"""The figures of the report. The page only draws them, and works out no statistic of its own."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from apieval.reporting.caveats import remarked
from apieval.reporting.console import money
from apieval.reporting.notes import Note, merged
from apieval.reporting.standings import Standing, board_of, title_of
from apieval.scoring import leaders, paired
from apieval.types import Json

EVERY_PAIR_UP_TO = 10  # runs. Pairs grow as the square, and one test can take a second.
_AS_THEY_ARE = (
    "run name provider model score metrics counts answered population subjects tags labels "
    "out_of_choice chance rotation votes samples reasoning served_models cited tokens"
)


def board(rows: Sequence[Standing], scored_runs: Mapping[str, paired.ItemScores]) -> Json:
    """One benchmark's leaderboard."""
    first = rows[0].summary
    return {
        "benchmark": board_of(first)[0],
        "name": title_of(rows),
        "metric": first["score"]["metric"],
        "percent": first["score"]["percent"],
        "language": scored_runs[first["run"]].run.language,
        "runs": [
            _run(row, scored_runs[row.summary["run"]].run.notes) | {"rival": _rival(rows, at)}
            for at, row in enumerate(rows)
        ],
        "gaps": list(_gaps(rows, scored_runs)),
    }


def _run(row: Standing, remarks: Sequence[str]) -> Json:
    summary, (cost, currency) = row.summary, row.cost
    record, judge = summary["record"], summary.get("judge")
    params = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in record["params"].items()]
    caveats = [note for note in row.notes if note not in row.flags]
    if not summary["complete"]:  # the sample's size would pass for the number of questions behind the score
        caveats = [note for note in caveats if note.code != "sample"]
    caveats += remarked(remarks)
    return {
        **{key: summary[key] for key in _AS_THEY_ARE.split()},
        "label": row.label,
        "marks": [_note(flag, mark) for flag, mark in zip(row.flags, row.marks, strict=True)],
        "caveats": [_note(note, note.text) for note in caveats],
        "messages": [text for text in (*summary["warnings"], *summary["notes"]) if text not in remarks],
        "categories": row.categories,
        "small": row.small,
        "protocol": row.protocol,
        "unread": row.unread,
        "record": _without_endpoint(record) | {"params": "\n".join(params)},
        "judge": judge and _without_endpoint(judge),
        "imported": summary.get("imported"),
        "stopped": (summary.get("stopped") or {}).get("cause"),
        "cost": cost,
        "currency": currency or "USD",
        "price": None if cost is None else money(cost, currency),
    }


def _note(note: Note, english: str) -> Json:
    """The page finds the Korean by the code."""
    return {"code": note.code, "values": merged([note]).values, "text": english}


def _without_endpoint(facts: Json) -> Json:
    """A private address is not the reader's business."""
    return {key: value for key, value in facts.items() if key != "endpoint"}


def _rival(rows: Sequence[Standing], at: int) -> int | None:
    """The place of the run that the leaderboard sets this one against: the next, or for a marked run the first."""
    if rows[at].marks:
        return 0 if at else None
    has_next = at + 1 < len(rows) and not rows[at + 1].marks
    return at + 1 if has_next else None


def _gaps(rows: Sequence[Standing], scored_runs: Mapping[str, paired.ItemScores]) -> Iterator[Json]:
    """The paired tests, each with the places of its two runs."""
    own = [scored_runs[row.summary["run"]] for row in rows]
    ranked = [row.summary["score"]["value"] or 0.0 for row in rows if not row.flags]
    for upper in range(len(rows)):
        below = range(upper + 1, len(rows))
        tested = below if upper == 0 or len(rows) <= EVERY_PAIR_UP_TO else below[:1]
        gaps = {lower: gap for lower in tested if (gap := paired.gap(own[upper], own[lower]))}
        corrected = _corrected(ranked, upper, gaps)
        for lower, gap in gaps.items():
            p_value = corrected.get(lower)
            real = gap.real if p_value is None else p_value < paired.LEVEL
            yield asdict(gap) | {"upper": upper, "lower": lower, "real": real, "corrected": p_value}


def _corrected(ranked: Sequence[float], upper: int, gaps: Mapping[int, paired.Gap]) -> dict[int, float]:
    """One run's leads over the ranked runs below it, corrected as the wide table corrects those of its best."""
    leads = {
        lower: gap.p_value if gap.difference > 0 else 1.0
        for lower, gap in gaps.items()
        if lower < len(ranked) and ranked[upper] - ranked[lower] > leaders.SAME
    }
    return leaders.corrected(leads, len(ranked))
