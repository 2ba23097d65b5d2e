"""The labels and numbers that some Japanese tasks ask for, as values for the extractor."""

import re
from collections.abc import Iterator, Sequence

from apieval.grading.extract.values import Mention, Values
from apieval.grading.text_metrics import normalise

NUMBER = r"-?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?:/\d+)?"

_AMOUNT = re.compile(
    rf"(?<![\d.文])({NUMBER})(?!つの文|\d|\. \S)(?:[個円人点枚本回匹冊歳倍分秒台%]|[a-z]{{1,2}}\b|\0+)?"
)
# The scale of a similarity, which a reply may repeat beside its score.
_SCALE = re.compile(r"0(?:\.0)? ?(?:から|[~〜-]|to) ?5(?:\.0)?|5(?:\.0)?(?:点満点|点中|段階)|(?:/|out of) ?5(?:\.0)?")


class Labels(Values[str]):
    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = {normalise(label).lower(): label for label in labels}
        choices = "|".join(map(re.escape, sorted(self._labels, key=len, reverse=True)))
        # Not part of a word, a decimal, a count or a numbered step; and "no" is not a label in "no idea".
        self._label = re.compile(
            rf"(?ai)(?<![a-z\d.-])(?!no [a-z]|\d[つ人個回番]|\d\. \S)(?:{choices})(?![a-z\d-]|\.\d)"
        )

    def find(self, text: str) -> Iterator[Mention[str]]:
        return (
            Mention(*found.span(), self._labels[found[0].lower()], "letter") for found in self._label.finditer(text)
        )


class Numbers(Values[str]):
    def __init__(self, *, is_similarity: bool) -> None:
        self._is_similarity = is_similarity

    def find(self, text: str) -> Iterator[Mention[str]]:
        hidden = _SCALE.sub(lambda scale: "\0" * len(scale[0]), text) if self._is_similarity else text
        for found in _AMOUNT.finditer(hidden):
            yield Mention(*found.span(), found[1].replace(",", ""), "value")
