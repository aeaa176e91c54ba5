"""Grade a response that selects or orders options by number or letter. There is no partial credit."""

import re
import unicodedata
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import override

from quizapp.cards.grading.base import Grader, GradeResult, ResponsePreview, Verdict, build_reprompt_result

_MAX_RESPONSE_LENGTH = 500
_SEPARATOR_PATTERN = re.compile(r"(?:\band\b|[\s,;.()+&>→-])+")


class _InvalidResponseError(Exception):
    pass


@dataclass(frozen=True)
class _OptionGrader(Grader):
    expected_indexes: tuple[int, ...]  # zero-based, in the order in which the options are displayed

    @property
    @override
    def key_text(self) -> str:
        return _format_indexes(self.expected_indexes)

    @override
    def preview_response(self, response: str) -> ResponsePreview:
        try:
            return ResponsePreview(_format_indexes(self._parse_response(response)), is_valid=True)
        except _InvalidResponseError as error:
            return ResponsePreview(str(error), is_valid=False)

    @override
    def grade(self, response: str, *, was_precision_requested: bool = False) -> GradeResult:
        try:
            indexes = self._parse_response(response)
        except _InvalidResponseError as error:
            return build_reprompt_result(str(error))
        verdict = Verdict.CORRECT if indexes == self.expected_indexes else Verdict.INCORRECT
        return GradeResult(verdict, self._format_feedback(indexes), read_as=_format_indexes(indexes))

    @abstractmethod
    def _parse_response(self, response: str) -> tuple[int, ...]: ...

    def _format_feedback(self, indexes: Sequence[int]) -> str:
        return ""


@dataclass(frozen=True)
class ChoiceGrader(_OptionGrader):
    """Expects exactly the options at `expected_indexes`, in any order."""

    option_feedback: tuple[str, ...]
    has_fixed_order: bool = False  # the options are displayed as written, which an export must preserve

    @property
    @override
    def grading_rule(self) -> str:
        return "Choose every correct option." if len(self.expected_indexes) > 1 else "Choose one option."

    @override
    def _parse_response(self, response: str) -> tuple[int, ...]:
        indexes = tuple(sorted(set(_parse_indexes(response, len(self.option_feedback)))))
        if len(indexes) > 1 and len(self.expected_indexes) == 1:
            raise _InvalidResponseError("Choose only one option.")
        return indexes

    @override
    def _format_feedback(self, indexes: Sequence[int]) -> str:
        feedback = self.option_feedback
        if len(indexes) == 1:
            return feedback[indexes[0]]
        return "\n\n".join(f"Option {index + 1}: {feedback[index]}" for index in indexes if feedback[index])


class OrderGrader(_OptionGrader):
    """Expects every option, in the order of `expected_indexes`."""

    grading_rule = "Put every step in order, first to last."

    @override
    def _parse_response(self, response: str) -> tuple[int, ...]:
        indexes = _parse_indexes(response, len(self.expected_indexes))
        if sorted(indexes) != sorted(self.expected_indexes):
            raise _InvalidResponseError(f"Name each of the {len(self.expected_indexes)} steps once.")
        return indexes


def _format_indexes(indexes: Sequence[int]) -> str:
    return " ".join(str(index + 1) for index in indexes)


def _parse_indexes(response: str, option_count: int) -> tuple[int, ...]:
    """Return the zero-based indexes that `response` lists. With fewer than ten options, `13` means 1 and 3."""
    error = _InvalidResponseError(f"Give the options by number, from 1 to {option_count}.")
    if len(response) > _MAX_RESPONSE_LENGTH:
        raise error
    indexes = []
    for token in filter(None, _SEPARATOR_PATTERN.split(unicodedata.normalize("NFKC", response).lower())):
        if token.isdecimal():
            indexes += [int(number) - 1 for number in (token if option_count < 10 else [token])]
        elif token.isascii() and token.isalpha():
            indexes += [ord(letter) - ord("a") for letter in token]
        else:
            raise error
    if not indexes or not all(0 <= index < option_count for index in indexes):
        raise error
    return tuple(indexes)
