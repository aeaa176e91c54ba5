"""Conversion of text-mode LaTeX, the content of Anki's [latex] tag, to HTML."""

import re
from collections.abc import Callable
from html import escape
from unicodedata import normalize

type MathFormatter = Callable[[str, str], str]  # takes a MathJax opening delimiter and a formula

_INLINE_DELIMITER, _DISPLAY_DELIMITER = r"\(", r"\["
_TAGS_BY_COMMAND = {
    "textbf": "b",
    "emph": "i",
    "textit": "i",
    "textsl": "i",
    "underline": "u",
    "texttt": "code",
    "sout": "s",
    "textsuperscript": "sup",
    "textsubscript": "sub",
    "section": "h2",
    "subsection": "h3",
    "paragraph": "b",
    **dict.fromkeys(("text", "textrm", "textsf", "textsc", "textup", "textnormal", "mbox", "url"), "span"),
    "caption": "div",
}
# A declaration applies to the rest of its group.
_TAGS_BY_DECLARATION = {"bf": "b", "bfseries": "b", "it": "i", "itshape": "i", "em": "i", "tt": "code"}
_TAGS_BY_ENVIRONMENT = {"itemize": "ul", "description": "ul", "enumerate": "ol", "quote": "blockquote"} | dict.fromkeys(
    ("center", "flushleft", "flushright", "document", "table", "figure"), "div"
)
_HTML_BY_TOKEN = {
    "\n": "<br><br>",
    r"\par": "<br><br>",
    "\\\\": "<br>",
    r"\newline": "<br>",
    r"\linebreak": "<br>",
    "---": "—",
    "--": "–",
    "``": "“",
    "''": "”",
    r"\dots": "…",
    r"\ldots": "…",
    r"\textbackslash": "\\",
    r"\ss": "ß",
    r"\o": "ø",
    r"\O": "Ø",
    r"\ae": "æ",
    r"\aa": "å",
    r"\l": "ł",
    r"\S": "§",
    r"\LaTeX": "LaTeX",
    r"\TeX": "TeX",
    **{f"\\{character}": escape(character) for character in "%&#_${}"},
    **dict.fromkeys(("~", r"\ ", r"\,", r"\;", r"\quad", r"\qquad", r"\hfill"), " "),
    **{
        f"\\{name}": ""
        for name in [
            "-",
            "/",
            "noindent",
            "centering",
            "raggedright",
            "smallskip",
            "medskip",
            "bigskip",
            "hline",
            "rm",
            "sf",
            "sc",
            "normalfont",
            "tiny",
            "scriptsize",
            "footnotesize",
            "small",
            "normalsize",
            "large",
            "Large",
            "LARGE",
            "huge",
            "Huge",
        ]
    },
}
_COMBINING_MARKS = dict(zip("`'^~=.\"vc", "\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u030c\u0327", strict=True))
_CLOSING_DELIMITERS = {"$$": "$$", "$": "$", _INLINE_DELIMITER: r"\)", _DISPLAY_DELIMITER: r"\]"}
_GROUP_REGEX = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_SPACING_PATTERN = re.compile(r"\\(?:[vh]space\*?|color)\{[^{}]*+\}")
_TOKEN_PATTERN = re.compile(
    r"(?P<math>\$\$?|\\[(\[])"
    r"|\\begin\{(?P<begin>[a-zA-Z*]+)\}|\\end\{(?P<end>[a-zA-Z*]+)\}"
    r"|\\(?P<accent>[`'^~=.\"]|[vc](?=\{))(?P<letter>[a-zA-Z]|\{[a-zA-Z]\})"
    rf"|{_SPACING_PATTERN.pattern}"
    r"|\\item(?![a-zA-Z]) ?(?:\[(?P<label>[^\[\]]*+)\])?(?P<item>)"
    rf"|\\(?:(?P<styled>{'|'.join(_TAGS_BY_COMMAND)})\*?|(?P<colored>textcolor\{{[^{{}}]*+\}})) ?\{{"
    r"|\\(?P<script>text(?:super|sub)script) ?(?P<character>\w)"
    r"|\\\\\[[-\d.]+[a-z]{2}\]|\\(?P<command>[a-zA-Z]+)|\\.|---?|``|''|[{}~\n]"
)
_ARGUMENTS_PATTERN = re.compile(rf"(?:[_^]?{_GROUP_REGEX}|[_^]\w){{0,9}}+")
_ENVIRONMENT_OPTIONS_PATTERN = re.compile(r" ?\[[^\[\]]*+\]")
_COLUMN_SPECIFICATION_PATTERN = re.compile(rf"(?:\[\w\])?(?:{_GROUP_REGEX})?")
_FORMULA_COMMAND_PATTERN = re.compile(r"\\(?!item|begin|end)([a-zA-Z]+)")
_DOLLAR_PATTERN = re.compile(r"\\.|\$")


def convert_latex_text_to_html(latex: str, format_math: MathFormatter) -> str:
    """Return `latex`, in which a newline ends a paragraph, as HTML. Formulas are passed to `format_math`.

    An unknown command or environment is treated as a formula, so that nothing is dropped.
    """
    command = _FORMULA_COMMAND_PATTERN.match(latex)
    is_text_command = command and (
        command[1] in _TAGS_BY_COMMAND or command[1] in _TAGS_BY_DECLARATION or command[0] in _HTML_BY_TOKEN
    )
    if command and not is_text_command and not any(delimiter in latex for delimiter in _CLOSING_DELIMITERS):
        return format_math(_INLINE_DELIMITER, latex.replace("\n", " "))  # a preamble can open math mode
    return _LatexTextConverter(latex, format_math).convert()


class _LatexTextConverter:
    def __init__(self, latex: str, format_math: MathFormatter) -> None:
        self._latex, self._format_math = latex, format_math
        self._position = 0
        self._end_tags = [""]  # the HTML that closes each open group
        self._table_depth = 0
        self._absent_delimiters: set[str] = set()  # searching again for one would take quadratic time

    def convert(self) -> str:
        segments = []
        while token := _TOKEN_PATTERN.search(self._latex, self._position):
            segments.append(self._convert_text(self._latex[self._position : token.start()]))
            self._position = token.end()
            segments.append(self._convert_token(token))
        return "".join([*segments, self._convert_text(self._latex[self._position :]), *reversed(self._end_tags)])

    def _convert_text(self, text: str) -> str:
        html = escape(text, quote=False)
        return html.replace("&amp;", "<td>") if self._table_depth else html

    def _convert_token(self, token: re.Match[str]) -> str:
        text = token[0]
        match token.lastgroup:
            case "math":
                opening = _DISPLAY_DELIMITER if text in ("$$", _DISPLAY_DELIMITER) else _INLINE_DELIMITER
                formula = self._read_until(_CLOSING_DELIMITERS[text])
                return text if formula is None else self._format_math(opening, formula)
            case "begin":
                return self._open_environment(token["begin"])
            case "end":
                return self._close_environment(token["end"])
            case "letter":
                return normalize("NFC", token["letter"].strip("{}") + _COMBINING_MARKS[token["accent"]])
            case "character":
                return (
                    f"<{_TAGS_BY_COMMAND[token['script']]}>{token['character']}</{_TAGS_BY_COMMAND[token['script']]}>"
                )
            case "item":
                label = token["label"] and convert_latex_text_to_html(token["label"], self._format_math)
                return f"<li><b>{label}</b> " if label else "<li>"
            case "styled" | "colored":
                tag = _TAGS_BY_COMMAND.get(token["styled"], "b")
                self._end_tags.append(f"</{tag}>")
                return f"<{tag}>"
            case "command" if tag := _TAGS_BY_DECLARATION.get(token["command"], ""):
                self._end_tags[-1] = f"</{tag}>{self._end_tags[-1]}"
                return f"<{tag}>"
            case "command" if text not in _HTML_BY_TOKEN:
                return self._format_math(_INLINE_DELIMITER, text + self._read_match(_ARGUMENTS_PATTERN))
        return self._convert_symbol(text)

    def _convert_symbol(self, text: str) -> str:
        if _SPACING_PATTERN.fullmatch(text):
            return " "
        if text == "{":
            self._end_tags.append("")
            return ""
        if text == "}":
            return self._end_tags.pop() if len(self._end_tags) > 1 else ""
        if text.startswith("\\\\"):
            return "<tr><td>" if self._table_depth else "<br>"
        return _HTML_BY_TOKEN.get(text, escape(text))

    def _open_environment(self, name: str) -> str:
        if name == "tabular":
            self._read_match(_COLUMN_SPECIFICATION_PATTERN)
            self._table_depth += 1
            return "<table><tr><td>"
        if name in _TAGS_BY_ENVIRONMENT:
            self._read_match(_ENVIRONMENT_OPTIONS_PATTERN)
            return f"<{_TAGS_BY_ENVIRONMENT[name]}>"
        opening, closing = rf"\begin{{{name}}}", rf"\end{{{name}}}"
        start, body = self._position, self._read_until(closing)
        if name == "verbatim" and body:
            return f"<pre>{escape(body)}</pre>"
        if body is None or ("$" in body and r"\text" not in body):  # prose with formulas, such as a theorem
            self._position = start
            return f"<div><b>{name.rstrip('*').capitalize()}.</b> "
        if name in ("math", "displaymath"):
            return self._format_math(_INLINE_DELIMITER if name == "math" else _DISPLAY_DELIMITER, body)
        return self._format_math(_DISPLAY_DELIMITER, opening + body + closing)

    def _close_environment(self, name: str) -> str:
        if name != "tabular":
            return f"</{_TAGS_BY_ENVIRONMENT.get(name, 'div')}>"
        self._table_depth = max(self._table_depth - 1, 0)
        return "</table>"

    def _read_match(self, pattern: re.Pattern[str]) -> str:
        """Consume and return the text that `pattern` matches at the current position."""
        match = pattern.match(self._latex, self._position)
        self._position += len(text := match[0] if match else "")
        return text

    def _read_until(self, delimiter: str) -> str | None:
        """Consume through `delimiter` and return the text before it on one line, or return None if it is absent."""
        if delimiter in self._absent_delimiters:
            return None
        if delimiter == "$":
            matches = _DOLLAR_PATTERN.finditer(self._latex, self._position)
            end = next((match.start() for match in matches if match[0] == "$"), -1)
        else:
            end = self._latex.find(delimiter, self._position)
        if end < 0:
            self._absent_delimiters.add(delimiter)
            return None
        text, self._position = self._latex[self._position : end], end + len(delimiter)
        return text.replace("\n", " ")
