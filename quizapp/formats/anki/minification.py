"""Removal of the parts of a template that show nothing, which would otherwise be converted again for every card."""

import re

from quizapp.formats.html.styles import LayoutRules

_TAG_PATTERN = re.compile(r"\{\{[^{}]*+\}\}|<%[^%]*+%>")
_RAW_TEXT_ELEMENT_PATTERN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?P<name>script|style)\b[^<>]*+>(?P<body>(?:[^<]++|<(?!/(?P=name)\b))*+)",
    re.DOTALL | re.IGNORECASE,
)
_BUTTON_PATTERN = re.compile(r"<button\b(?P<content>(?:[^<]++|<(?!/?button\b))*+)</button\s*>", re.IGNORECASE)
_FIELD_IN_TEXT_PATTERN = re.compile(r">[^<>{]*+\{\{(?![#^/])")
_EMPTY_BLOCK = "<div></div>"
# An element whose attributes hold no template tag, and whose content is only whitespace and empty blocks.
_EMPTY_ELEMENT_PATTERN = re.compile(rf"<div(?P<attributes>(?: [^<>{{}}%]*+)?)>(?:\s|{_EMPTY_BLOCK})*+</div>")
_EMPTY_BLOCK_RUN_PATTERN = re.compile(rf"{_EMPTY_BLOCK}(?:\s*+{_EMPTY_BLOCK})++")
_MAX_PASS_COUNT = 10  # each pass removes one level of nesting


def minify_template(source: str, layout_rules: LayoutRules, *, keeps_empty_elements: bool) -> str:
    """Return `source` without the code of its scripts and styles and without empty elements. All its tags remain.

    `keeps_empty_elements` is for a style sheet whose selectors count or inspect siblings.
    """

    def strip_code(element: re.Match[str]) -> str:
        return f"<{element['name']}>{''.join(_TAG_PATTERN.findall(element['body']))}" if element["name"] else element[0]

    def replace_empty_element(element: re.Match[str]) -> str:
        return " " if layout_rules.is_inline("div", element["attributes"]) else _EMPTY_BLOCK

    def convert_button(button: re.Match[str]) -> str:
        # The converter drops buttons, which do nothing here, but one that shows a field is content.
        return f"<div{button['content']}</div>" if _FIELD_IN_TEXT_PATTERN.search(button["content"]) else button[0]

    source = _RAW_TEXT_ELEMENT_PATTERN.sub(strip_code, source)
    source = _BUTTON_PATTERN.sub(convert_button, source)
    if keeps_empty_elements:
        return source
    for _ in range(_MAX_PASS_COUNT):
        previous_source, source = source, _EMPTY_ELEMENT_PATTERN.sub(replace_empty_element, source)
        if source == previous_source:
            break
    return _EMPTY_BLOCK_RUN_PATTERN.sub(_EMPTY_BLOCK, source)
