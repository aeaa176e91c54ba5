"""The subset of CSS that affects a card's meaning: line layout, vertical alignment, emphasis and colors."""

import colorsys
import re
from collections.abc import Mapping
from functools import lru_cache

from quizapp.formats.html.parser import parse_attributes

SIMPLE_SELECTOR_PATTERN = re.compile(r"[.#]?[\w-]+")

_INLINE_DECLARATION_PATTERN = re.compile(r"display\s*:\s*(?:inline|table-cell)|float\s*:\s*(?:left|right)")
_COMMENT_PATTERN = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_BLOCK_BOUNDARY_PATTERN = re.compile(r"""((?:[^{}"']++|"[^"\n]*+"|'[^'\n]*+'|["'])*+)([{}]|\Z)""")
# A group of rules applies unless it is for paper, a small or touch screen, or a dark theme.
_INAPPLICABLE_CONDITION_PATTERN = re.compile(
    r"(?<!not )print|not (?:all|screen)|(?:max-[a-z-]{1,20} ?:|width ?<=?) ?\d{1,3}(?!\d)"
    r"|portrait|coarse|hover: ?none|dark"
)
_MAX_NESTED_SELECTOR_LENGTH = 2000
_SUPPORTED_SELECTOR_PATTERN = re.compile(r"[\w\s.#>-]{1,100}")
_MAX_SELECTOR_COUNT = 200

_DECLARATION_PATTERNS_BY_TAG = {
    "sup": re.compile(r"vertical-align\s*:\s*super"),
    "sub": re.compile(r"vertical-align\s*:\s*sub"),
    "u": re.compile(r"text-decoration[\w-]{0,9}\s*:\s*underline"),
    "s": re.compile(r"line-through"),
    "i": re.compile(r"font-style\s*:\s*italic"),
    "b": re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)"),
}
_NORMAL_WEIGHT_PATTERN = re.compile(r"font-weight\s*:\s*(?:normal|400)")
_PREFORMATTED_PATTERN = re.compile(r"white-space\s*:\s*pre\b")
_MONOSPACE_FONT_PATTERN = re.compile(r"mono|consolas|courier|menlo|monaco")
_COLOR_PATTERN = re.compile(
    r"(?<![\w-])(?P<property>color|background(?:-color)?)\s*:\s*"
    r"(?:#(?P<hex>[0-9a-f]{6}|[0-9a-f]{3})\b|rgb\((?P<decimal>\d{1,3}(?:,\s*\d{1,3}){2})\)|(?P<name>[a-z]+))"
)
_HEX_DIGITS_BY_COLOR_NAME = {
    "red": "f00",
    "orange": "ffa500",
    "yellow": "ff0",
    "green": "008000",
    "lime": "0f0",
    "cyan": "0ff",
    "blue": "00f",
    "purple": "800080",
    "magenta": "f0f",
    "black": "000",
    "white": "fff",
    "silver": "c0c0c0",
    "gray": "808080",
    "grey": "808080",
    "lightgray": "d3d3d3",
    "lightgrey": "d3d3d3",
}
_HUE_NAMES_BY_END_DEGREES = {
    20: "red",
    45: "orange",
    70: "yellow",
    170: "green",
    260: "blue",
    330: "purple",
    361: "red",
}
_FADED_CHANNEL_RANGE = range(128, 240)  # of a gray that is neither ordinary dark text nor white
_MIN_SATURATED_CHROMA = 80  # highest minus lowest RGB channel, out of 255


type _Channels = tuple[int, ...]  # red, green and blue, out of 255


class LayoutRules:
    """The rules of a style sheet that set block elements side by side. A selector's ancestors are not checked."""

    def __init__(self, css: str = "") -> None:
        self._compounds = [
            set(SIMPLE_SELECTOR_PATTERN.findall(compounds[-1]))
            for selector_list, declarations in list_css_rules(css)
            if _INLINE_DECLARATION_PATTERN.search(declarations)
            for selector in selector_list.split(",")
            if _SUPPORTED_SELECTOR_PATTERN.fullmatch(selector.strip())
            and (compounds := selector.replace(">", " ").split())
            and compounds[-1].startswith((".", "#"))
        ][:_MAX_SELECTOR_COUNT]
        self.is_inline = lru_cache(maxsize=1024)(self._is_inline)

    def _is_inline(self, tag_name: str, raw_attributes: str) -> bool:
        selectors = list_simple_selectors(tag_name, raw_attributes)
        has_inline_style = bool(_INLINE_DECLARATION_PATTERN.search(_get_inline_style(raw_attributes)))
        return has_inline_style or any(compound <= selectors for compound in self._compounds)


def list_css_rules(css: str) -> list[tuple[str, str]]:
    """Return the selector list and the declarations of each rule in `css` that applies on a desktop screen."""
    rules = []
    open_selectors: list[str | None] = [""]  # of each open block; None if it does not apply
    for text, brace in _BLOCK_BOUNDARY_PATTERN.findall(_COMMENT_PATTERN.sub("", css)):
        declarations, _, prelude = text.rpartition(";") if brace == "{" else (text, "", "")
        if (selector_list := open_selectors[-1]) and declarations.strip():
            rules.append((selector_list, declarations))
        if brace == "{":
            open_selectors.append(_resolve_nested_selectors(prelude.strip(), selector_list))
        elif len(open_selectors) > 1:
            open_selectors.pop()
    return rules


def _resolve_nested_selectors(prelude: str, parent_list: str | None) -> str | None:
    """Return the selector list of a block that starts with `prelude`, or None if the block does not apply."""
    if parent_list is None or prelude.startswith("@"):
        is_group = prelude.startswith(("@media", "@supports", "@layer", "@container", "@scope"))
        is_applicable = is_group and not all(map(_INAPPLICABLE_CONDITION_PATTERN.search, prelude.split(",")))
        return parent_list if is_applicable else None
    if (
        not parent_list
        or len(parent_list) * (1 + prelude.count(",") + prelude.count("&")) > _MAX_NESTED_SELECTOR_LENGTH
    ):
        return prelude
    children = [child if "&" in child else f"& {child}" for child in prelude.split(",")]
    return ",".join(child.replace("&", parent) for parent in parent_list.split(",") for child in children)


@lru_cache(maxsize=1024)
def list_simple_selectors(tag_name: str, raw_attributes: str) -> frozenset[str]:
    """Return the type, ID and class selectors that match an element."""
    attributes = parse_attributes(raw_attributes)
    selectors = [tag_name, f"#{attributes.get('id')}", *(f".{name}" for name in attributes.get("class", "").split())]
    return frozenset(selectors)


def is_camouflaged(style: Mapping[str, str]) -> bool:
    """Return whether `style`, which has values by property name, gives text the color of its background."""
    colors = _parse_colors(";".join(map(":".join, style.items()))) if "color" in style else {}
    return len(colors) == 2 and colors["color"] == colors["background"]


@lru_cache(maxsize=1024)
def get_effective_tags(tag_name: str, raw_attributes: str) -> list[str]:
    """Return the tags equivalent to an element and its inline style, outermost first. A saturated color gives "b"."""
    style = _get_inline_style(raw_attributes)
    if tag_name == "div" and _PREFORMATTED_PATTERN.search(style) and _MONOSPACE_FONT_PATTERN.search(style):
        return ["pre"]
    if tag_name in ("b", "strong") and _NORMAL_WEIGHT_PATTERN.search(style):
        tag_name = "span"  # Google Docs wraps copied text in such an element
    if tag_name not in ("span", "font"):
        return [tag_name]
    style_tags = [tag for tag, pattern in _DECLARATION_PATTERNS_BY_TAG.items() if pattern.search(style)]
    if "b" not in style_tags and any(map(_is_saturated, _parse_colors(style).values())):
        style_tags.append("b")
    return [tag_name, *style_tags]


def describe_color(raw_attributes: str) -> str:
    """Return the hue of an element's inline color, such as "green", or else "faded", "neutral" or "" for no color."""
    colors = _parse_colors(_get_inline_style(raw_attributes))
    if channels := next(filter(_is_saturated, colors.values()), None):
        degrees = 360 * colorsys.rgb_to_hsv(*channels)[0]
        return next(name for end, name in _HUE_NAMES_BY_END_DEGREES.items() if degrees < end)
    if "color" not in colors:
        return ""
    return "faded" if min(colors["color"]) in _FADED_CHANNEL_RANGE else "neutral"


def _get_inline_style(raw_attributes: str) -> str:
    attributes = parse_attributes(raw_attributes)
    return f"color:{attributes.get('color', '')};{attributes.get('style', '')}".lower()


def _parse_colors(declarations: str) -> dict[str, _Channels]:
    """Return the "color" and the "background" that `declarations` set."""
    colors = {}
    for property_name, hex_digits, decimal_channels, name in _COLOR_PATTERN.findall(declarations):
        hex_digits = hex_digits or _HEX_DIGITS_BY_COLOR_NAME.get(name, "")
        if len(hex_digits) == 3:
            hex_digits = "".join(digit * 2 for digit in hex_digits)
        if channels := tuple(map(int, decimal_channels.split(",")) if decimal_channels else bytes.fromhex(hex_digits)):
            colors[property_name.removesuffix("-color")] = channels
    return colors


def _is_saturated(channels: _Channels) -> bool:
    return max(channels) - min(channels) >= _MIN_SATURATED_CHROMA
