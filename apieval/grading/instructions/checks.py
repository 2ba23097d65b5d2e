"""One check for each type of instruction. It returns what is wrong with a text, or None if nothing is.

The verdicts are those of the makers' checker, quirks and all: see docs/instructions.md. Each check
takes time in proportion to the text. Its arguments are named as in the data.
"""

import json
import re
from collections.abc import Callable, Sequence

from apieval.grading.instructions.language import detect
from apieval.grading.instructions.sentences import count_sentences
from apieval.notes import Note, info

LESS_THAN, AT_LEAST, EXACTLY = "less than", "at least", "exactly"
_RELATIONS = {LESS_THAN: "check_less_than", AT_LEAST: "check_at_least", EXACTLY: "check_exactly"}

_SET_ANSWERS = tuple(f"제 답변은 {word}입니다." for word in ("예", "아니요", "아마도"))
_PLACEHOLDER = re.compile(r"\[[^\[\]\n]*\]")
# A lone asterisk takes the line below it as its text, so the two kinds of bullet are counted apart.
_BULLETS = (re.compile(r"(?m)^[^\S\n]*\*[^*].*"), re.compile(r"(?m)^[^\S\n]*-"))
_HIGHLIGHTS = (re.compile(r"\*([^*\n]*)\*"), re.compile(r"\*\*([^*\n]*)\*\*"))
_POSTSCRIPTS = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}
_FENCE_OPENING = re.compile("(?:```json)?(?:```Json)?(?:```JSON)?(?:```)?")
_FIRST_WORD = re.compile(r"""'*"*([^\s.,?!'"]*)""")
_QUOTED_LENGTH = 40  # of a text that a fault quotes


def _counted(found: int, relation: str, wanted: int, things: Note) -> Note | None:
    fits = {LESS_THAN: found < wanted, AT_LEAST: found >= wanted, EXACTLY: found == wanted}
    return None if fits[relation] else info(_RELATIONS[relation], things=things, found=found, wanted=wanted)


def _quote(text: str) -> str:
    return f"“{text[:_QUOTED_LENGTH]}{'…' if len(text) > _QUOTED_LENGTH else ''}”"


def _pattern(word: str) -> str:
    """The makers take a word as a regular expression. One that is none would stop their checker."""
    try:
        re.compile(rf"\b{word}\b")
    except re.error:
        return re.escape(word)
    return word


def _parts(text: str, divider: str) -> list[str] | None:
    """The parts between dividers, less a blank one at either end. None if one between them is blank."""
    parts = [part.strip() for part in text.split(divider)]
    return [part for part in parts if part] if all(parts[1:-1]) else None


def keywords_present(text: str, keywords: Sequence[str]) -> Note | None:
    absent = [word for word in keywords if not re.search(_pattern(word), text, re.IGNORECASE)]
    return info("check_lacks", words=tuple(map(_quote, absent))) if absent else None


def keyword_count(text: str, keyword: str, frequency: int, relation: str) -> Note | None:
    found = re.findall(_pattern(keyword.strip()), text, re.IGNORECASE)
    return _counted(len(found), relation, frequency, info("counted_uses", word=_quote(keyword)))


def words_absent(text: str, forbidden_words: Sequence[str]) -> Note | None:
    used = [word for word in forbidden_words if re.search(rf"\b{_pattern(word)}\b", text, re.IGNORECASE)]
    return info("check_uses", words=tuple(map(_quote, used))) if used else None


def in_language(text: str, language: str) -> Note | None:
    found = detect(text)
    return None if found in (language, None) else info("check_language", found=str(found), wanted=language)


def word_count(text: str, num_words: int, relation: str) -> Note | None:
    return _counted(len(text.split()), relation, num_words, info("counted_words"))


def sentence_count(text: str, num_sentences: int, relation: str) -> Note | None:
    return _counted(count_sentences(text), relation, num_sentences, info("counted_sentences"))


def paragraph_count(text: str, num_paragraphs: int) -> Note | None:
    parts = _parts(text, "***")
    if parts is None:
        return info("check_dividers", sign="***")
    return _counted(len(parts), EXACTLY, num_paragraphs, info("counted_divided"))


def paragraph_opening(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> Note | None:
    # Blank paragraphs are left out of the count, but keep their place in the numbering.
    paragraphs = [paragraph.strip() for paragraph in text.split("\n\n")]
    if fault := _counted(sum(map(bool, paragraphs)), EXACTLY, num_paragraphs, info("counted_paragraphs")):
        return fault
    if not 0 < nth_paragraph <= num_paragraphs or not paragraphs[nth_paragraph - 1]:
        return info("check_blank_paragraph", number=nth_paragraph)
    word = next(_FIRST_WORD.finditer(paragraphs[nth_paragraph - 1]))[1]
    if word.lower() == first_word.lower():
        return None
    return info("check_first_word", number=nth_paragraph, found=_quote(word), wanted=_quote(first_word))


def placeholder_count(text: str, num_placeholders: int) -> Note | None:
    return _counted(len(_PLACEHOLDER.findall(text)), AT_LEAST, num_placeholders, info("counted_placeholders"))


def has_postscript(text: str, postscript_marker: str) -> Note | None:
    marker = postscript_marker.strip()
    pattern = _POSTSCRIPTS.get(marker) or _pattern(marker.lower())
    return None if re.search(pattern, text.lower()) else info("check_lacks", words=_quote(marker))


def bullet_count(text: str, num_bullets: int) -> Note | None:
    found = sum(len(bullet.findall(text)) for bullet in _BULLETS)
    return _counted(found, EXACTLY, num_bullets, info("counted_bullets"))


def highlight_count(text: str, num_highlights: int) -> Note | None:
    found = sum(bool(words.strip()) for highlight in _HIGHLIGHTS for words in highlight.findall(text))
    return _counted(found, AT_LEAST, num_highlights, info("counted_highlights"))


def section_count(text: str, section_spliter: str, num_sections: int) -> Note | None:
    headings = re.findall(rf"{_pattern(section_spliter.strip())}\s?\d+", text)
    return _counted(len(headings), AT_LEAST, num_sections, info("counted_headings", word=_quote(section_spliter)))


def has_set_answer(text: str) -> Note | None:
    return None if any(answer in text for answer in _SET_ANSWERS) else info("check_set_answer")


def is_json(text: str) -> Note | None:
    unfenced = _FENCE_OPENING.sub("", text.strip(), count=1).removesuffix("```")
    try:
        json.loads(unfenced.strip())
    except (ValueError, RecursionError):
        return info("check_json")
    return None


def has_title(text: str) -> Note | None:
    for line in text.split("\n"):
        opening, closing = line.find("<<"), line.rfind(">>")
        if 0 <= opening < closing and line[opening:closing].lstrip("<").rstrip(">").strip():
            return None
    return info("check_title")


def two_answers(text: str) -> Note | None:
    parts = _parts(text, "******")
    if parts is None:
        return info("check_dividers", sign="******")
    if fault := _counted(len(parts), EXACTLY, 2, info("counted_answers")):
        return fault
    return info("check_same_answers") if parts[0] == parts[1] else None


def repeats_request(text: str, prompt_to_repeat: str) -> Note | None:
    repeats = text.strip().lower().startswith(prompt_to_repeat.strip().lower())
    return None if repeats else info("check_opening", words=_quote(prompt_to_repeat))


def ends_with(text: str, end_phrase: str) -> Note | None:
    ends = text.strip().strip('"').lower().endswith(end_phrase.strip().lower())
    return None if ends else info("check_closing", words=_quote(end_phrase))


def is_quoted(text: str) -> Note | None:
    text = text.strip()
    quoted = len(text) > 1 and text.startswith('"') and text.endswith('"')
    return None if quoted else info("check_quoted")


def no_comma(text: str) -> Note | None:
    return _counted(text.count(","), EXACTLY, 0, info("counted_commas"))


CHECKS: dict[str, Callable[..., Note | None]] = {
    "combination:repeat_prompt": repeats_request,
    "combination:two_responses": two_answers,
    "detectable_content:number_placeholders": placeholder_count,
    "detectable_content:postscript": has_postscript,
    "detectable_format:constrained_response": has_set_answer,
    "detectable_format:json_format": is_json,
    "detectable_format:multiple_sections": section_count,
    "detectable_format:number_bullet_lists": bullet_count,
    "detectable_format:number_highlighted_sections": highlight_count,
    "detectable_format:title": has_title,
    "keywords:existence": keywords_present,
    "keywords:forbidden_words": words_absent,
    "keywords:frequency": keyword_count,
    "language:response_language": in_language,
    "length_constraints:nth_paragraph_first_word": paragraph_opening,
    "length_constraints:number_paragraphs": paragraph_count,
    "length_constraints:number_sentences": sentence_count,
    "length_constraints:number_words": word_count,
    "punctuation:no_comma": no_comma,
    "startend:end_checker": ends_with,
    "startend:quotation": is_quoted,
}
