"""Extract and expand LaTeX macros in the formulas of a Markdown text. Prose and code are left unchanged."""

import re
from collections.abc import Callable, MutableMapping

from quizapp.typeset.latex.macro_definitions import COMMENT_REGEX, consume_definitions, may_define_macro
from quizapp.typeset.latex.macros import Macro, MacroExpansionError, MacroTable, expand_and_measure_latex, uses_macro
from quizapp.typeset.markdown.math_extraction import MathSpan, find_math_spans

MAX_TEXT_EXPANSION_LENGTH = 200_000  # characters that the substitutions in all formulas of one text produce


def consume_markdown_definitions(markdown: str, macros: MutableMapping[str, Macro]) -> str:
    """Add the definitions in the formulas of `markdown` to `macros`, and return `markdown` without them.

    A formula that holds only definitions is removed.
    """
    if not may_define_macro(markdown):
        return markdown

    def remove_definitions(latex: str) -> str | None:
        remainder = consume_definitions(latex, macros)
        is_empty = remainder != latex and not re.sub(rf"{COMMENT_REGEX}|\\\\|(?m:^[ >]+)", "", remainder).strip()
        return None if is_empty else remainder

    return _rewrite_formulas(markdown, remove_definitions)


def expand_markdown(markdown: str, macros: MacroTable) -> str:
    """Return `markdown` with `macros` expanded in its formulas. Raise MacroExpansionError beyond a limit."""
    if not uses_macro(markdown, macros):
        return markdown
    total_length = 0

    def expand_formula(latex: str) -> str:
        nonlocal total_length
        expansion, expansion_length = expand_and_measure_latex(latex, macros)
        total_length += expansion_length
        if total_length > MAX_TEXT_EXPANSION_LENGTH:
            raise MacroExpansionError(f"This text's macros expand to over {MAX_TEXT_EXPANSION_LENGTH:,} characters")
        return expansion

    return _rewrite_formulas(markdown, expand_formula)


def _rewrite_formulas(markdown: str, rewrite_latex: Callable[[str], str | None]) -> str:
    """Replace the LaTeX of each formula with the result of `rewrite_latex`, or remove the formula for None."""
    segments: list[str] = []
    offset, is_line_start = 0, True
    for span in find_math_spans(markdown):
        latex = markdown[span.body_start : span.body_end]
        if (new_latex := rewrite_latex(latex)) == latex:
            continue
        if preceding_text := markdown[offset : span.start]:
            segments.append(preceding_text)
            is_line_start = preceding_text.endswith("\n")
        offset = span.end
        if new_latex is not None:
            segments.append(_delimit_formula(new_latex, span, markdown))
            is_line_start = False
        elif is_line_start:  # what follows must not become indented code or start a new paragraph
            offset = next(re.compile(r"[ \t]*\n?").finditer(markdown, offset)).end()
    return "".join([*segments, markdown[offset:]])


def _delimit_formula(latex: str, span: MathSpan, markdown: str) -> str:
    """Return `latex` between delimiters that make it a formula at `span` of `markdown`."""
    opener, closer = markdown[span.start : span.body_start], markdown[span.body_end : span.end]
    latex = re.sub(r"\n\s*\n", "\n", latex)
    if opener != "$":
        return opener + latex + closer
    latex = latex.strip() or "{}"
    latex += " {}" * latex.endswith("\\")
    neighbors = markdown[span.start - 1 : span.start] + markdown[span.end : span.end + 2]
    could_be_price = re.search(r"\d", neighbors) and not re.search(r"\\[a-zA-Z]", latex)
    return rf"\({latex}\)" if could_be_price or "`" in latex else f"${latex}$"
