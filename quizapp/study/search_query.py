"""Parser for search queries such as `(union or "two sided") -tag:proof is:due`."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from quizapp.errors import QuizappError
from quizapp.study.search_text import fold_case, strip_accents

SEARCH_STATES = ("due", "new", "young", "mature", "suspended", "leech")
SORT_ORDERS = ("deck", "due", "recall", "interval", "ease", "lapses", "question")
MAX_SEARCH_TERM_COUNT = 50
MAX_GROUP_DEPTH = 20

_FIELD_NAMES = ("deck", "tag", "topic", "kind", "is")
_FIELD_PATTERN = re.compile(f"({'|'.join(_FIELD_NAMES)}):", re.IGNORECASE | re.ASCII)
_UNKNOWN_FIELD_PATTERN = re.compile(r"[a-zA-Z]+:")
_WHITESPACE_PATTERN = re.compile(r"\s*")
_MINUS_PATTERN = re.compile(r"-(?=[^\s)])")
_OPERATOR_PATTERN = re.compile(r"(?:or|and)(?![^\s)])", re.IGNORECASE)
_GROUP_START_PATTERN = re.compile(r'\((?![^\s()"]*\)[^\s)])')  # but (x+1)^2 is a word
_QUOTED_PATTERN = re.compile(r'"([^"]*)(")?')
_SUBQUERY_PATTERN = re.compile(r'"| -\S| \(*\w+:|^-?(tag:|is:|\()')
_CURLY_QUOTE_TRANSLATION = str.maketrans("“”„", '"""')
_QUOTING_HINT = "To search for it, put the text in double quotes."


class QueryMode(Enum):
    """How strictly a query is read."""

    INCREMENTAL = auto()  # still being typed: open quotes and groups are closed, and empty terms are ignored
    COMPLETE = auto()  # a malformed query is an error
    EXACT = auto()  # selects cards to change: a likely typo, such as an unknown name, is an error too


class SearchTerm(NamedTuple):
    field: str  # empty for a full-text term
    value: str  # case-folded, with its accents


class Negation(NamedTuple):
    operand: QueryNode


class BooleanOperation(NamedTuple):
    is_disjunction: bool
    operands: tuple[QueryNode, ...]


type QueryNode = SearchTerm | Negation | BooleanOperation


def parse_query(query: str, mode: QueryMode) -> QueryNode | None:
    """Return the syntax tree of `query`, or None if it has no term. Raise QuizappError if `mode` rejects it."""
    node = _QueryParser(query.translate(_CURLY_QUOTE_TRANSLATION), mode).parse_expression()
    if node is None and mode is QueryMode.EXACT:
        raise QuizappError("The query is empty. To select every card, use deck:*")
    return node


def join_query_arguments(arguments: Sequence[str]) -> str:
    """Return the query that the command-line `arguments` spell. A single argument is the whole query."""
    return " ".join(map(_restore_delimiters, arguments) if len(arguments) > 1 else arguments)


class _QueryParser:
    """A recursive descent parser. Minus binds tighter than `and`, which is optional and binds tighter than `or`."""

    def __init__(self, query: str, mode: QueryMode) -> None:
        self._query, self._mode = query, mode
        self._position = self._group_depth = self._term_count = 0

    def parse_expression(self) -> QueryNode | None:
        """Parse up to the end of the query, or to the parenthesis that closes the current group."""
        alternatives: list[list[QueryNode]] = [[]]
        operator, has_operand = "", False
        while self._skip_to_next_token():
            if match := self._consume(_OPERATOR_PATTERN):
                operator = match[0].lower()
                if not has_operand:
                    self._reject_incomplete(f"The query has no term before {operator!r}. {_QUOTING_HINT}")
                if operator == "or":
                    alternatives.append([])
                has_operand = False
            elif operand := self._parse_operand():
                alternatives[-1].append(operand)
                has_operand = True
        if operator and not has_operand:
            self._reject_incomplete(f"The query has no term after {operator!r}. {_QUOTING_HINT}")
        conjunctions = [BooleanOperation(False, tuple(operands)) for operands in alternatives if operands]
        return BooleanOperation(True, tuple(conjunctions)) if conjunctions else None

    def _parse_operand(self) -> QueryNode | None:
        is_negated = self._consume(_MINUS_PATTERN)
        operand = self._parse_group() if self._consume(_GROUP_START_PATTERN) else self._parse_term()
        return Negation(operand) if operand and is_negated else operand

    def _parse_group(self) -> QueryNode | None:
        self._group_depth += 1
        if self._group_depth > MAX_GROUP_DEPTH:
            raise QuizappError(f"A search can nest at most {MAX_GROUP_DEPTH} levels of parentheses.")
        node = self.parse_expression()
        self._group_depth -= 1
        if self._position == len(self._query):
            self._reject_incomplete(f"The query has a ( that is not closed. {_QUOTING_HINT}")
        else:
            self._position += 1
        if node is None:
            self._reject_incomplete(f"The query has an empty (). {_QUOTING_HINT}")
        return node

    def _parse_term(self) -> SearchTerm | None:
        start = self._position
        field = match[1].lower() if (match := self._consume(_FIELD_PATTERN)) else ""
        if quoted := self._consume(_QUOTED_PATTERN):
            if not quoted[2]:
                self._reject_incomplete('The query has a " that is not closed.')
            field, text = (field, quoted[1]) if field else _split_field(quoted[1])
        else:
            text = self._read_word()
            if not field and self._mode is QueryMode.EXACT:
                _reject_likely_typo(text)
        if not strip_accents(value := fold_case(text)).strip():
            self._reject_incomplete(f"The query has an empty term: {self._query[start : self._position]}")
            return None
        self._term_count += 1
        if self._term_count > MAX_SEARCH_TERM_COUNT:
            raise QuizappError(f"A search can have at most {MAX_SEARCH_TERM_COUNT} terms.")
        return SearchTerm(field, _expand_state_prefix(value) if field == "is" else value)

    def _read_word(self) -> str:
        """Read an unquoted word. Its own parentheses and all that they enclose are text, as in P(A or B)."""
        start, depth = self._position, 0
        while character := self._query[self._position : self._position + 1]:
            if character == "(":
                depth += 1
            elif character == ")" and depth:
                depth -= 1
            elif character == ")":
                if self._group_depth:
                    break
                self._reject_incomplete(f"The query has a ) that closes nothing. {_QUOTING_HINT}")
            elif character.isspace() and not depth:
                break
            self._position += 1
        if depth:
            self._reject_incomplete(f"The query has a ( that is not closed. {_QUOTING_HINT}")
        return self._query[start : self._position]

    def _skip_to_next_token(self) -> bool:
        """Skip whitespace, and return whether the current group, or else the query, has another token."""
        self._consume(_WHITESPACE_PATTERN)
        is_group_end = self._group_depth > 0 and self._query.startswith(")", self._position)
        return self._position < len(self._query) and not is_group_end

    def _consume(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._query, self._position):
            self._position = match.end()
        return match

    def _reject_incomplete(self, message: str) -> None:
        if self._mode is not QueryMode.INCREMENTAL:
            raise QuizappError(message)


def _split_field(text: str) -> tuple[str, str]:
    """Return the field name that `text` starts with, or an empty string, and the rest of `text`."""
    match = _FIELD_PATTERN.match(text)
    return (match[1].lower(), text[match.end() :]) if match else ("", text)


def _reject_likely_typo(word: str) -> None:
    """Raise QuizappError if the unquoted `word` was probably meant as syntax rather than as text."""
    if word.startswith("-"):
        raise QuizappError(f"The query has a minus that negates no term. {_QUOTING_HINT}")
    if word.startswith("("):
        raise QuizappError(f"{word} needs a space after its ) to be a group. {_QUOTING_HINT}")
    if match := _UNKNOWN_FIELD_PATTERN.match(word):
        filters = ", ".join(_FIELD_NAMES)
        raise QuizappError(f"There is no {match[0]} filter. The filters are {filters}. {_QUOTING_HINT}")


def _expand_state_prefix(prefix: str) -> str:
    for state in SEARCH_STATES:
        if state.startswith(prefix):
            return state
    raise QuizappError(f"There is no is:{prefix} filter. The states are {', '.join(SEARCH_STATES)}.")


def _restore_delimiters(argument: str) -> str:
    """Keep `argument` together, as its shell quotes did: as a group if it has query syntax, or else as a phrase."""
    if argument and " " not in argument:
        return argument
    if _SUBQUERY_PATTERN.search(argument):
        return f"( {argument} )"
    return f'-"{argument[1:]}"' if argument.startswith("-") else f'"{argument}"'
