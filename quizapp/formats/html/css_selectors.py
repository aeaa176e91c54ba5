"""CSS selectors, matched against the elements that a single pass over HTML has reached."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from quizapp.formats.html.parser import HtmlElement, parse_attributes
from quizapp.formats.html.styles import list_simple_selectors

MAX_SIBLING_COUNT = 200  # before an element, for a selector that inspects them

_MAX_SELECTOR_LENGTH = 500
_MAX_COMPOUND_COUNT = 8  # in one selector
_ARGUMENT_REGEX = r"\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"
_SIMPLE_REGEX = rf"\[[^\[\]]*+\]|::?[\w-]++(?:{_ARGUMENT_REGEX})?|[.#]?(?!\d)(?:[\w-]|\\.)++|\*"
_SIMPLE_PATTERN = re.compile(_SIMPLE_REGEX)
_COMPOUND_PATTERN = re.compile(rf"\s*+([>+~]?)\s*+((?:{_SIMPLE_REGEX})++)\s*+")
_LIST_ITEM_PATTERN = re.compile(rf"(?:[^,(\[]|\[[^\[\]]*+\]|{_ARGUMENT_REGEX})++")
_ATTRIBUTE_PATTERN = re.compile(r"""\[\s*+([\w-]++)\s*+(?:([~|^$*]?=)\s*+["']?([^"']*?)["']?(\s++i)?\s*+)?\]""")
_ATTRIBUTE_REGEXES_BY_OPERATOR = {
    None: "",
    "=": r"\A{}\Z",
    "^=": r"\A{}",
    "$=": r"{}\Z",
    "*=": "{}",
    "~=": r"(?<!\S){}(?!\S)",
    "|=": r"\A{}(?:-|\Z)",
}
_POSITION_PATTERN = re.compile(r":nth-(child|of-type)\((?:([-+]?)(\d{0,4})(n))?([-+]?\d{1,4})?\)")
_ALIASES = {
    ":checked": "[checked]",
    ":first-child": ":nth-child(1)",
    ":first-of-type": ":nth-of-type(1)",
    "(odd)": "(2n+1)",
    "(even)": "(2n)",
}
# States that no element has at first, and pseudo-elements, which hold none of its text.
_UNMATCHED_PATTERN = re.compile(
    r":(?:hover|active|focus[\w-]*|target|visited|host|disabled|invalid|fullscreen|modal|before|after|-[\w-]+|:(?!first-).*)"
)

type _Node = tuple[int, HtmlElement]  # the depth and the element


class _Position(NamedTuple):
    """`:nth-child(step n + offset)`, or `:nth-of-type`."""

    step: int
    offset: int
    is_by_type: bool

    def is_match(self, element: HtmlElement) -> bool:
        siblings = _iter_preceding_siblings(element)
        distance = 1 + sum(not self.is_by_type or other.tag_name == element.tag_name for other in siblings)
        distance -= self.offset
        return distance % self.step == 0 and distance * self.step >= 0 if self.step else distance == 0


class _Compound:
    """A compound selector, such as `p.answer:not(.shown)`. Conditions that are not supported are left out."""

    def __init__(self, text: str, combinator: str = "") -> None:
        self.combinator = combinator  # that precedes it, or "" for a descendant
        self.is_exact = True  # whether no condition was left out
        self.required: set[str] = set()
        self.positions: list[_Position] = []
        self._attribute_regexes: list[tuple[str, str]] = []
        self._requires_empty = False
        self._alternative_lists: list[list[_Compound]] = []
        self._negations: list[_Compound] = []
        for simple_selector in _SIMPLE_PATTERN.findall(text):
            self._add_condition(simple_selector)

    def is_match(self, element: HtmlElement) -> bool:
        if not self.required <= list_simple_selectors(element.tag_name, element.raw_attributes):
            return False
        if self._requires_empty and (not element.has_next_sibling or element.fragments or element.last_child):
            return False  # the subject and its ancestors matter only if they have content
        attributes = parse_attributes(element.raw_attributes) if self._attribute_regexes else {}
        return (
            all(name in attributes and re.search(regex, attributes[name]) for name, regex in self._attribute_regexes)
            and all(position.is_match(element) for position in self.positions)
            and all(any(other.is_match(element) for other in others) for others in self._alternative_lists)
            and not any(negation.is_match(element) for negation in self._negations)
        )

    @property
    def has_position(self) -> bool:
        nested_compounds = chain(self._negations, *self._alternative_lists)
        return bool(self.positions) or any(compound.has_position for compound in nested_compounds)

    def _add_condition(self, text: str) -> None:
        text = "html" if text == ":root" else text
        for alias, replacement in _ALIASES.items():
            text = text.replace(alias, replacement)
        if match := _ATTRIBUTE_PATTERN.fullmatch(text):
            regex = _ATTRIBUTE_REGEXES_BY_OPERATOR[match[2]].format(re.escape(match[3] or ""))
            self._attribute_regexes.append((match[1].lower(), f"(?i){regex}" if match[4] else regex))
        elif match := _POSITION_PATTERN.fullmatch(text.replace(" ", "")):
            step = int(match[2] + (match[3] or "1")) if match[4] else 0
            self.positions.append(_Position(step, int(match[5] or 0), is_by_type=match[1] == "of-type"))
        elif text.startswith((":not(", ":is(", ":where(")):
            self._add_selector_list(text.partition("(")[2][:-1], is_negated=text.startswith(":not"))
        elif text[0] in ".#":
            self.required.add(text.replace("\\", ""))
        elif text[0] not in ":[*" or _UNMATCHED_PATTERN.fullmatch(text):
            self.required.add(text.lower())
        elif text == ":empty":
            self._requires_empty = True
        elif text != "*":
            self.is_exact = False

    def _add_selector_list(self, text: str, *, is_negated: bool) -> None:
        items = split_selector_list(text)
        # Of a complex selector, only the last compound is evaluated.
        compounds = [_Compound(parts[-1][1]) for item in items if (parts := _COMPOUND_PATTERN.findall(item))]
        is_exact = all(map(_COMPOUND_PATTERN.fullmatch, items)) and all(compound.is_exact for compound in compounds)
        self.is_exact &= is_exact
        if not is_negated:
            self._alternative_lists.append(compounds)
        elif is_exact:
            self._negations += compounds


class Selector:
    """A complex selector. Unless `is_exact`, it matches a superset of the elements that a browser would match."""

    def __init__(self, text: str) -> None:
        """Parse `text`. Raise ValueError if it is not a selector."""
        if len(text) > _MAX_SELECTOR_LENGTH or not text.strip() or _COMPOUND_PATTERN.sub("", text):
            raise ValueError(f"Invalid selector {text[:_MAX_SELECTOR_LENGTH]!r}")
        compounds = [_Compound(compound, combinator) for combinator, compound in _COMPOUND_PATTERN.findall(text)]
        self._compounds = compounds[-_MAX_COMPOUND_COUNT:]
        self.is_exact = len(compounds) <= _MAX_COMPOUND_COUNT and all(compound.is_exact for compound in compounds)
        self.uses_siblings = any(compound.has_position or compound.combinator in ("+", "~") for compound in compounds)
        self.required = compounds[-1].required  # the simple selectors that a matching element has
        prefixes = [simple[0] for simple in _SIMPLE_PATTERN.findall(text.replace(":not(", " "))]
        self.specificity = prefixes.count("#"), sum(map(".[:".count, prefixes)), sum(map(str.isalpha, prefixes))

    def is_match(self, path: Sequence[HtmlElement]) -> bool:
        """Return whether the last element of `path` matches. The others are its ancestors, outermost first."""
        nodes = {(len(path) - 1, path[-1])}
        for compound in self._compounds[:0:-1]:
            matching_nodes = [node for node in nodes if compound.is_match(node[1])]
            nodes = {related for node in matching_nodes for related in _list_related(node, compound.combinator, path)}
        return any(self._compounds[0].is_match(element) for _, element in nodes)


def split_selector_list(text: str) -> list[str]:
    """Split `text` at each comma outside parentheses and brackets."""
    return _LIST_ITEM_PATTERN.findall(text) if "(" in text or "[" in text else text.split(",")


def _list_related(node: _Node, combinator: str, path: Sequence[HtmlElement]) -> list[_Node]:
    """Return the nodes that can be on the left of `combinator` if `node` is on its right."""
    depth, element = node
    if combinator == "+":
        return [(depth, element.previous_sibling)] if element.previous_sibling else []
    if combinator == "~":
        return [(depth, sibling) for sibling in _iter_preceding_siblings(element)]
    return list(enumerate(path[:depth]))[-1 if combinator else 0 :]


def _iter_preceding_siblings(element: HtmlElement) -> Iterator[HtmlElement]:
    while element.previous_sibling:
        element = element.previous_sibling
        yield element
