"""Grade a typed phrase against patterns in which `*` matches any text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import override

from quizapp.cards.grading.base import GradeResult, Verdict
from quizapp.cards.grading.text import TextGrader
from quizapp.cards.grading.text_matching import normalize_text

WILDCARD_PATTERN = re.compile(r"(?<!\\)\*+")

_CODE_SPAN_PATTERN = re.compile("`([^`]+)`")
# A `*` between two texts may be meant as a product, so it accepts no text that would make a different formula.
_ARITHMETIC_PATTERN = re.compile(
    r"[\d+*/^=<>%!÷×·⋅±−√²³]|(?<![^\W\d_])[-–]|[-–](?![^\W\d_])|\b(?:plus|minus|over|divided|squared|cubed)\b",
    re.IGNORECASE,
)
_PRODUCT_PATTERN = re.compile(r" ?[*×·⋅] ?")


@dataclass(frozen=True, kw_only=True)
class WildcardRule:
    """One alternative of a `@wildcard` directive."""

    segments: tuple[str, ...]  # the literal texts around the wildcards
    is_accepted: bool
    is_case_sensitive: bool

    def matches(self, text: str) -> bool:
        """Return whether the whole of `text` matches. Unlike a regular expression, this never backtracks."""
        fold_case = str if self.is_case_sensitive else str.lower
        text = fold_case(text)
        first, *others = map(fold_case, self.segments)
        if not others or not text.startswith(first):
            return text == first
        offset = len(first)
        for number, segment in enumerate(others, 1):
            is_last = number == len(others)
            index = len(text) - len(segment) if is_last else text.find(segment, offset)
            if index < offset or not text.startswith(segment, index):
                return False
            if self.is_accepted and offset and segment and _changes_formula(text[offset:index]):
                return False
            offset = index + len(segment)
        return True


class WildcardGrader(TextGrader):
    """Applies the first of `patterns` that matches. Without a match, the accepted patterns are compared as text."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.rules = [parse_wildcard_rule(pattern) for pattern in patterns]
        accepted_rules = sorted((rule for rule in self.rules if rule.is_accepted), key=lambda rule: len(rule.segments))
        answers = [
            ("`{}`" if rule.is_case_sensitive else "{}").format("*".join(rule.segments)) for rule in accepted_rules
        ]
        super().__init__(answers or patterns)

    @override
    def grade(self, response: str, *, was_precision_requested: bool = False) -> GradeResult:
        preview = self.preview_response(response)
        rule = next((rule for rule in self.rules if rule.matches(preview.text)), None) if preview.is_valid else None
        if rule and (len(rule.segments) > 1 or not rule.is_accepted):
            return GradeResult(Verdict.CORRECT if rule.is_accepted else Verdict.INCORRECT, read_as=preview.text)
        return super().grade(response, was_precision_requested=was_precision_requested)


def _changes_formula(text: str) -> bool:
    """Return whether `text`, between two operands, has a digit or an operator, and is not just a product sign."""
    return bool(_ARITHMETIC_PATTERN.search(text)) and not _PRODUCT_PATTERN.fullmatch(text)


def parse_wildcard_rule(pattern: str) -> WildcardRule:
    r"""Parse `pattern`. A leading `!` rejects, backticks make case count, and `\*` and a leading `\!` are literal."""
    is_accepted = not pattern.startswith("!")
    pattern = pattern[1:] if pattern.startswith(("!", r"\!")) else pattern
    code_span = _CODE_SPAN_PATTERN.fullmatch(pattern)
    segments = WILDCARD_PATTERN.split(normalize_text(code_span[1] if code_span else pattern))
    return WildcardRule(
        segments=tuple(segment.replace(r"\*", "*") for segment in segments),
        is_accepted=is_accepted,
        is_case_sensitive=bool(code_span),
    )
