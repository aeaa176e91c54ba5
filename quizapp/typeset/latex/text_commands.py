r"""Handlers for \text and for the commands that only affect appearance: fonts, colors, sizes and spaces."""

import unicodedata

from quizapp.typeset.latex.nodes import Atom, AtomKind, Grid, LatexNode, LatexParseError, group_nodes, to_style_run
from quizapp.typeset.latex.parser import ROW_SEPARATORS, CommandRegistry, LatexParser
from quizapp.typeset.latex.symbols import FONT_SWITCH_COMMANDS, FONTS_BY_COMMAND, create_character_atom
from quizapp.typeset.latex.tokenizer import join_tokens

TEXT_COMMANDS = CommandRegistry()
LIST_ENVIRONMENTS = ("itemize", "enumerate", "description")

_TEXT_ACCENTS = {'\\"': "\u0308", "\\'": "\u0301", "\\`": "\u0300", "\\^": "\u0302", "\\~": "\u0303"}
_TEXT_ACCENTS |= {"\\u": "\u0306", "\\c": "\u0327", "\\r": "\u030a", "\\v": "\u030c", "\\H": "\u030b"}


@TEXT_COMMANDS.register("text textrm textit textsf texttt textsc textsl textmd textup textnormal emph mbox hbox")
def _parse_text(parser: LatexParser, name: str) -> LatexNode:
    """Parse an argument in text mode, where spaces are significant."""
    tokens = parser.tokens
    tokens.delimit_argument()
    if not tokens.accept("{"):
        return parser.parse_argument()
    items: list[LatexNode] = []
    depth = 1
    while depth:
        text = tokens.peek(include_spaces=True)
        if text in ("{", "}"):
            depth += 1 if tokens.consume().text == "{" else -1
        elif node := _parse_text_item(parser, text):
            _append_or_merge(items, node)
    return group_nodes(items)


def parse_text_list(parser: LatexParser, environment: str) -> LatexNode:
    r"""Parse the items of a list `environment` in text mode, from after its \begin through its \end."""
    tokens = parser.tokens
    tokens.read_raw_optional_argument()
    rows: list[list[LatexNode]] = []
    while tokens.accept("\\item"):
        marker = f"{len(rows) + 1}." if environment == "enumerate" else "•"
        items: list[LatexNode] = []
        if label_tokens := tokens.read_raw_optional_argument():
            tokens.peek()
            tokens.push_tokens([*label_tokens, label_tokens[-1]._replace(text=" ")])
        else:
            items.append(Atom(f"{marker} ", kind=AtomKind.WORD))
        tokens.peek()  # discards leading spaces
        while (text := tokens.peek(include_spaces=True)) not in ("\\item", "\\end"):
            if text in ("{", "}") or tokens.match_lookahead(r" \\(?:item|end)\b"):
                tokens.consume(include_spaces=True)
            elif node := _parse_text_item(parser, text):
                _append_or_merge(items, node)
        rows.append([group_nodes(items)])
    tokens.expect("\\end")
    if not rows or join_tokens(tokens.read_raw_argument()) != environment:
        raise LatexParseError(f"Expected items and the end of environment {environment!r}")
    return Grid("aligned", rows, column_spec="l")


def _parse_text_item(parser: LatexParser, next_text: str) -> LatexNode | None:
    tokens = parser.tokens
    if next_text == "$":
        tokens.consume()
        formula = parser.parse_row()
        tokens.expect("$")
        return formula
    if next_text in ROW_SEPARATORS:  # a text argument is set on one line
        space = Atom(" ", kind=AtomKind.WORD, is_highlighted=tokens.consume().is_highlighted)
        tokens.peek()  # discards the spaces that follow
        return space
    if next_text.startswith("\\") and next_text not in _TEXT_ACCENTS:
        node = parser.parse_primary()
        if isinstance(node, Atom) and node.kind is not AtomKind.UNKNOWN:
            node.kind = AtomKind.WORD
        return node
    text, is_highlighted = tokens.consume(include_spaces=True)
    if text in _TEXT_ACCENTS:
        letter = join_tokens(tokens.read_raw_argument())
        text = unicodedata.normalize("NFC", letter + _TEXT_ACCENTS[text]) if letter else text[1]
    text = text.replace("~", " ").replace("{,}", ",").replace("\\,", " ")
    return Atom(text, kind=AtomKind.WORD, is_highlighted=is_highlighted)


def _append_or_merge(items: list[LatexNode], node: LatexNode) -> None:
    """Append `node` to `items`, or merge it into the last item if both are words with the same highlighting."""
    last = items[-1] if items else None
    can_merge = last and last.kind is node.kind is AtomKind.WORD and last.is_highlighted == node.is_highlighted
    if can_merge and isinstance(last, Atom) and isinstance(node, Atom):
        last.text += node.text
    else:
        items.append(node)


@TEXT_COMMANDS.register("textbf")
def _parse_bold_text(parser: LatexParser, name: str) -> LatexNode | None:
    """Keep the bold only on a single letter, which denotes a vector or a matrix."""
    is_letter = parser.tokens.match_lookahead(r"\{[a-zA-Z]\}")
    return parser.parse_argument(FONTS_BY_COMMAND["mathbf"]) if is_letter else _parse_text(parser, name)


@TEXT_COMMANDS.register(*FONTS_BY_COMMAND)
def _parse_font(parser: LatexParser, name: str) -> LatexNode | None:
    if name not in FONT_SWITCH_COMMANDS:
        return to_style_run(parser.parse_argument(FONTS_BY_COMMAND[name]))
    parser.font = FONTS_BY_COMMAND[name]
    return None


@TEXT_COMMANDS.register("color textcolor class style")
def _parse_color(parser: LatexParser, name: str) -> LatexNode | None:
    parser.tokens.read_raw_optional_argument()
    parser.tokens.read_raw_argument()
    return to_style_run(parser.parse_argument()) if parser.tokens.peek() == "{" else None


@TEXT_COMMANDS.register("bbox")
def _parse_background_box(parser: LatexParser, name: str) -> LatexNode:
    parser.tokens.read_raw_optional_argument()
    return parser.parse_argument()


@TEXT_COMMANDS.register("kern mkern hskip mskip hfill")
def _parse_kern(parser: LatexParser, name: str) -> LatexNode:
    parser.tokens.skip_pattern(r" ?\{?-?[\d.]+ ?(?:pt|e[mx]|[mc]m|mu)\}?")
    return create_character_atom(" ")


@TEXT_COMMANDS.register("require label vphantom vspace hspace phantom hphantom")
def _discard_argument(parser: LatexParser, name: str) -> LatexNode | None:
    parser.tokens.accept("*")
    parser.tokens.read_raw_argument()
    return create_character_atom(" ") if name in ("hspace", "phantom", "hphantom") else None


@TEXT_COMMANDS.register(
    "displaystyle textstyle scriptstyle scriptscriptstyle nonumber notag strut mathstrut",
    "! / negthinspace negmedspace negthickspace allowbreak nobreak relax",
    "tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge",
)
def _ignore_command(parser: LatexParser, name: str) -> None:
    """Produce no output: these commands have no effect on a character grid."""
