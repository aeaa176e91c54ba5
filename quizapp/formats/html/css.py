"""The CSS cascade, as far as it decides whether the front of a card shows an element."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

from quizapp.formats.html.css_selectors import MAX_SIBLING_COUNT, Selector, split_selector_list
from quizapp.formats.html.parser import HtmlElement, parse_attributes
from quizapp.formats.html.styles import SIMPLE_SELECTOR_PATTERN, is_camouflaged, list_css_rules, list_simple_selectors

_MAX_CANDIDATE_COUNT = 200  # rules that target one element
_ZERO_PATTERN = re.compile(r"(?:0++\.?+0*+|\.0++)(?:%|[a-z]++)?")
_OFF_SCREEN_PATTERN = re.compile(r"-\d{3}\d.*|-999.*")
_HIDING_VALUE_PATTERNS = {
    "display": re.compile("none"),
    "visibility": re.compile("hidden|collapse"),
    "content-visibility": re.compile("hidden"),
    "opacity": _ZERO_PATTERN,
    "color": re.compile(r"transparent|(?:rgb|hsl)a\(.{1,40}[,/] ?0(?:\.0+)? ?\)|#[0-9a-f]{6}00"),
    "filter": re.compile(r"blur\((?:[2-9]|\d\d|0?\.[2-9]\d*r?em).*"),
    "transform": re.compile(r"scale[xy]?\(0\)"),
    "clip": re.compile(r"rect\((?:[01](?:px)?[ ,]*+){4}\)"),
    "clip-path": re.compile(r"inset\((?:50|100)%\)|circle\(0\w*\)"),
    **dict.fromkeys(("height", "max-height", "width", "max-width"), _ZERO_PATTERN),
    **dict.fromkeys(("left", "top", "text-indent"), _OFF_SCREEN_PATTERN),
}
_REVEALING_PROPERTY_PATTERN = re.compile(
    rf"(?<![\w-])(?:{'|'.join(_HIDING_VALUE_PATTERNS)}|font-size|font)\s*:", re.IGNORECASE
)
_ZERO_FONT_PATTERN = re.compile(r"font(?:-size)?\s*+:\s*+(?:0++\.?+0*+(?!\d)|(?:0?\.\d++|1)p[xt])", re.IGNORECASE)
_RELATIVE_FONT_PATTERN = re.compile(r"[\d.]++(?:em|ex|ch|%)|inherit|unset|smaller|larger")
_DECLARATION_PATTERN = re.compile(r"(?<![\w-])(?:-webkit-)?([\w-]++)\s*+:\s*+([^;!]*+)(!\s*+important)?")
_INLINE_SPECIFICITY = (1000, 0, 0)
_UNIVERSAL_SELECTOR = Selector("*")

type _Declarations = list[tuple[str, str, str]]  # the property, the value, and "!important" or ""


class Visibility(Enum):
    VISIBLE = auto()
    HIDDEN = auto()
    UNKNOWN = auto()  # it depends on a rule that cannot be evaluated


class _Rule(NamedTuple):
    specificity: tuple[int, ...]
    source_index: int
    selector: Selector
    declarations: _Declarations
    is_hiding: bool
    is_exact: bool  # whether both its selector and its values can be evaluated


class VisibilityRules:
    """Decides which elements a style sheet hides. A rule that cannot be evaluated never yields `VISIBLE`."""

    def __init__(self, css: str = "", card_class: str = "") -> None:
        """`card_class` is the class that Anki gives the body for a card's template, such as "card2"."""
        containers = ("html", ""), ("body", f'class="card {card_class}"'), ("div", 'id="qa"')
        self._containers = list(starmap(HtmlElement, containers))
        css_rules = [("[hidden]", "display: none"), *list_css_rules(css)]
        rules = list(_parse_rules(css_rules))
        self._rules_by_selector: dict[str, list[_Rule]] = defaultdict(list)
        for rule in rules:
            self._rules_by_selector[min(rule.selector.required, default="*")].append(rule)
        self._has_zero_font_rule = bool(_ZERO_FONT_PATTERN.search(css))
        concealing_rules = [rule for rule in rules if rule.is_hiding or _is_font_size_zero(rule.declarations)]
        hidden_selectors = {simple for rule in concealing_rules for simple in rule.selector.required}
        # Whether the caller must link each element to its siblings.
        self.uses_siblings = any(
            rule.selector.uses_siblings
            and (rule in concealing_rules or not hidden_selectors.isdisjoint(rule.selector.required))
            for rule in rules
        )
        # Whether the back, or another rule such as `.spoiler:hover`, can show what these hide.
        self.has_revealing_rule = any(
            rule.selector.uses_siblings or not rule.is_exact for rule in concealing_rules
        ) or any(
            not hidden_selectors.isdisjoint(SIMPLE_SELECTOR_PATTERN.findall(selector_list))
            and (":not(" in selector_list or _may_reveal(text))
            for selector_list, text in css_rules
        )
        self._get_candidate_rules = lru_cache(maxsize=1024)(self._find_candidate_rules)
        self._can_hide = lru_cache(maxsize=1024)(
            lambda *tag: any(rule.is_hiding for rule in self._get_candidate_rules(*tag))
        )
        self._get_path_visibility = lru_cache(maxsize=1024)(
            lambda *tags: self._apply_cascade(list(starmap(HtmlElement, tags)))
        )

    def get_visibility(self, element: HtmlElement, ancestors: Sequence[HtmlElement]) -> Visibility:
        """Return the visibility of `element`. `ancestors` starts with the root of its fragment."""
        if not self._can_hide(element.tag_name, element.raw_attributes):
            return Visibility.VISIBLE
        path = [*ancestors[1:], element]
        if self.uses_siblings:
            return self._apply_cascade(path)
        return self._get_path_visibility(*[(node.tag_name, node.raw_attributes) for node in path])

    def may_have_zero_font_size(self, html: str) -> bool:
        """Return whether `has_zero_font_size` can be true for an element of `html`."""
        return self._has_zero_font_rule or ("font" in html and bool(_ZERO_FONT_PATTERN.search(html)))

    def has_zero_font_size(self, element: HtmlElement, ancestors: Sequence[HtmlElement]) -> bool:
        """Return whether the text directly in `element` has no size. A descendant can set its own."""
        rules, _ = self._match_rules([*ancestors[1:], element])
        is_zero = _is_font_size_zero(_merge_declarations(rules))
        return ancestors[-1].has_zero_font_size if is_zero is None else is_zero

    def _apply_cascade(self, path: Sequence[HtmlElement]) -> Visibility:
        rules, possible_rules = self._match_rules(path)
        is_hidden = _hides_element(_merge_declarations(rules))
        if not possible_rules:
            return Visibility.HIDDEN if is_hidden else Visibility.VISIBLE
        if is_hidden:
            is_hidden = _hides_element(_merge_declarations(sorted([*rules, *possible_rules], key=_get_precedence)))
            return Visibility.HIDDEN if is_hidden else Visibility.UNKNOWN
        return Visibility.UNKNOWN if any(rule.is_hiding for rule in possible_rules) else Visibility.VISIBLE

    def _match_rules(self, path: Sequence[HtmlElement]) -> tuple[list[_Rule], list[_Rule]]:
        """Return the rules that apply to the last element of `path`, and those that may, in ascending precedence."""
        rules, possible_rules, full_path = list[_Rule](), list[_Rule](), [*self._containers, *path]
        has_many_siblings = any(element.sibling_index > MAX_SIBLING_COUNT for element in path)
        for rule in self._get_candidate_rules(path[-1].tag_name, path[-1].raw_attributes):
            if has_many_siblings and rule.selector.uses_siblings:
                possible_rules.append(rule)
            elif rule.selector.is_match(full_path):
                (rules if rule.is_exact else possible_rules).append(rule)
        return rules, possible_rules

    def _find_candidate_rules(self, tag_name: str, raw_attributes: str) -> list[_Rule]:
        """Return the rules that can target such an element, in ascending precedence."""
        selectors = list_simple_selectors(tag_name, raw_attributes)
        attributes = parse_attributes(raw_attributes)
        rules = [
            rule
            for selector in (*selectors, "*")
            for rule in self._rules_by_selector.get(selector, ())
            if rule.selector.required <= selectors and (rule.source_index or "hidden" in attributes)
        ]
        if declarations := _parse_declarations(attributes.get("style", "")):
            rules.append(_create_rule(_UNIVERSAL_SELECTOR, declarations, _INLINE_SPECIFICITY, 0))
        return sorted(rules, key=_get_precedence)[-_MAX_CANDIDATE_COUNT:]


def _parse_rules(css_rules: Sequence[tuple[str, str]]) -> Iterator[_Rule]:
    """Yield a rule for each valid selector that can affect visibility. The first is the browser's default."""
    for index, (selector_list, text) in enumerate(css_rules):
        if _REVEALING_PROPERTY_PATTERN.search(text) or "animation" in text:
            declarations = _parse_declarations(text)
            for selector_text in split_selector_list(selector_list):
                with suppress(ValueError):
                    selector = Selector(selector_text)
                    yield _create_rule(selector, declarations, selector.specificity if index else (), index)


def _create_rule(selector: Selector, declarations: _Declarations, specificity: tuple[int, ...], index: int) -> _Rule:
    has_variable = any(name in ("display", "visibility") and "var(" in value for name, value, _ in declarations)
    is_hiding = (
        has_variable or _hides_element(declarations) or (not selector.is_exact and _is_font_size_zero(declarations))
    )
    return _Rule(specificity, index, selector, declarations, bool(is_hiding), selector.is_exact and not has_variable)


def _get_precedence(rule: _Rule) -> tuple[tuple[int, ...], int]:
    return rule.specificity, rule.source_index


def _parse_declarations(text: str) -> _Declarations:
    return _DECLARATION_PATTERN.findall(text.lower())


def _merge_declarations(rules: Iterable[_Rule]) -> _Declarations:
    return [declaration for rule in rules for declaration in rule.declarations]


def _may_reveal(text: str) -> bool:
    """Return whether the declarations in `text` set a property that can hide an element, without hiding it."""
    declarations = _parse_declarations(text) if _REVEALING_PROPERTY_PATTERN.search(text) else []
    return bool(declarations) and not (_hides_element(declarations) or _is_font_size_zero(declarations))


def _is_font_size_zero(declarations: _Declarations) -> bool | None:
    """Return whether `declarations` set a font size of at most a pixel, or None if it depends on the parent's."""
    sizes = sorted((item for item in declarations if item[0] in ("font", "font-size")), key=lambda item: bool(item[2]))
    size = sizes[-1][1].strip() if sizes else "inherit"
    if _ZERO_FONT_PATTERN.match(f"font:{size}"):
        return True
    return None if _RELATIVE_FONT_PATTERN.fullmatch(size) else False


def _hides_element(declarations: _Declarations) -> bool:
    """Return whether `declarations`, in ascending precedence apart from `!important`, make an element invisible."""
    style = {name: value.strip() for name, value, _ in sorted(declarations, key=lambda item: bool(item[2]))}
    return is_camouflaged(style) or any(
        pattern.fullmatch(style[name]) and _is_effective(name, style)
        for name, pattern in _HIDING_VALUE_PATTERNS.items()
        if name in style
    )


def _is_effective(name: str, style: Mapping[str, str]) -> bool:
    """Return whether a hiding value of the property `name` takes effect beside the rest of `style`."""
    if name == "color":
        return "background-clip" not in style  # which paints the text with its background
    if name.endswith(("height", "width")) and ("hidden" not in style.get("overflow", "") or "padding-bottom" in style):
        return False  # the content overflows, or fills a box whose padding sets its aspect ratio
    return name == "display" or not ("animation" in style or "animation-name" in style)
