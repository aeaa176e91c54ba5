r"""Parse macro definitions: `\newcommand` and its relatives, `\def`, `\let`, and the lines of a `macros.tex`."""

import re
from collections.abc import MutableMapping

from quizapp.typeset.latex.macros import Macro, MacroTable

COMMENT_REGEX = r"%[^\n]{0,500}+\n"  # bounded, since a formula without a newline would take quadratic time

_KEYWORD_REGEX = (
    r"(?:(?:new|renew|provide)command|Declare(?:MathOperator|RobustCommand|PairedDelimiter)|[gex]?def|let)(?![a-zA-Z])"
)
_KEYWORD_PATTERN = re.compile(rf"\\{_KEYWORD_REGEX}")
_STRAY_COMMENT_REGEX = rf"(?<!\d)(?<!\d ){COMMENT_REGEX}"  # outside a body, a % after a number is a percent sign
_SCAN_PATTERN = re.compile(
    rf"(?:\\(?:global|long) *)?\\(?P<keyword>{_KEYWORD_REGEX})|\\.|{_STRAY_COMMENT_REGEX}", re.DOTALL
)
_COMMAND_REGEX = r"\\(?:[a-zA-Z]++|[^a-zA-Z\n])"
_SPACE_REGEX = rf"(?:\s|{COMMENT_REGEX})*+"
_NAME_PATTERN = re.compile(rf"\s*+(?P<star>\*)?\s*+(?P<brace>\{{\s*+)?(?P<command>{_COMMAND_REGEX})(?(brace)\s*+\}})")
_PARAMETERS_PATTERN = re.compile(
    r"\s*+\[\s*+(?P<count>\d)\s*+\](?:\s*+\[(?P<default>(?:[^\]{}]|\{(?:[^{}]|\{[^{}]*+\})*+\}){0,200}+)\])?"
)
_PARAMETER_TEXT_PATTERN = re.compile(r"\s*+(?P<text>[^{}\n]{0,60}+)\s*+(?=\{)")
_ALIAS_PATTERN = re.compile(rf"\s*+=?\s*+(?P<target>{_COMMAND_REGEX}|[^\s{{}}\\])")
_ARGUMENT_START_PATTERN = re.compile(rf"{_SPACE_REGEX}(?P<token>{_COMMAND_REGEX}|[^\s}}\\\[])")
_BRACE_PATTERN = re.compile(rf"\\.|{COMMENT_REGEX}|[{{}}]", re.DOTALL)
_BODY_COMMENT_PATTERN = re.compile(rf"(\\.)|{COMMENT_REGEX}", re.DOTALL)
_SHORTHAND_LINE_PATTERN = re.compile(r"[ \t]*+\\(?P<name>[a-zA-Z]+)[ \t]++(?P<body>\S.*)")


def may_define_macro(text: str) -> bool:
    return "\\" in text and _KEYWORD_PATTERN.search(text) is not None


def extract_latex_macros(latex: str, inherited: MacroTable | None = None) -> tuple[dict[str, Macro], str]:
    """Return `inherited` updated with the definitions in `latex`, and `latex` without them.

    A malformed definition stays in the text.
    """
    macros = dict(inherited or {})
    return macros, consume_definitions(latex, macros)


def consume_definitions(latex: str, macros: MutableMapping[str, Macro]) -> str:
    """Add the definitions in `latex` to `macros`, and return `latex` without them."""
    return _DefinitionParser(latex, macros).consume_definitions() if may_define_macro(latex) else latex


def parse_macro_file(text: str) -> dict[str, Macro]:
    r"""Return the macros of a `macros.tex`: LaTeX definitions, and hashcards' lines of the form `\name body`."""
    macros, remainder = extract_latex_macros(f"{text}\n")
    for line in remainder.splitlines():
        if (match := _SHORTHAND_LINE_PATTERN.fullmatch(line)) and not may_define_macro(line):
            body = _normalize_body(f"{match['body']}\n")
            macros[match["name"]] = Macro(body, max(map(int, re.findall(r"(?<!\\)#([1-9])", body)), default=0))
    return macros


def format_definition(name: str, macro: Macro) -> str:
    """Return LaTeX that defines `name` as `macro`."""
    if macro.is_builtin_alias:
        return rf"\let\{name}={macro.body}"
    if macro.parameter_text:
        return rf"\def\{name}{macro.parameter_text}{{{macro.body}}}"
    count = f"[{macro.parameter_count}]" if macro.parameter_count else ""
    default = "" if macro.default_argument is None else f"[{macro.default_argument}]"
    return rf"\newcommand{{\{name}}}{count}{default}{{{macro.body}}}"


def _normalize_body(body: str) -> str:
    """Return `body` on one line, without comments and without the commands that only select a TeX mode."""
    body = " ".join(_BODY_COMMENT_PATTERN.sub(lambda match: match[1] or " ", body).split())
    body = re.sub(r"\\(?:xspace|relax)(?![a-zA-Z])", "", body).strip()
    return f"{body} " if (len(body) - len(body.rstrip("\\"))) % 2 else body  # completes a control space


class _MalformedDefinitionError(Exception):
    pass


class _DefinitionParser:
    def __init__(self, latex: str, macros: MutableMapping[str, Macro]) -> None:
        self._latex = latex
        self._macros = macros
        self._offset = 0
        # Indexed in one pass, so that unclosed bodies do not take quadratic time.
        self._group_ends: dict[int, int] = {}
        open_offsets = []
        for token in _BRACE_PATTERN.finditer(latex):
            if token[0] == "{":
                open_offsets.append(token.end())
            elif token[0] == "}" and open_offsets:
                self._group_ends[open_offsets.pop()] = token.start()

    def consume_definitions(self) -> str:
        segments, segment_start = [], 0
        while match := _SCAN_PATTERN.search(self._latex, self._offset):
            self._offset = match.end()
            if not match["keyword"]:
                continue
            try:
                self._parse_definition(match["keyword"])
            except _MalformedDefinitionError:
                self._offset = match.end()
            else:
                segments.append(self._latex[segment_start : match.start()])
                segment_start = self._offset
        segments.append(self._latex[segment_start:])
        return " ".join(filter(None, segments))

    def _parse_definition(self, keyword: str) -> None:
        header = self._expect(_NAME_PATTERN)
        name = header["command"][1:]
        if keyword == "let":
            target = self._expect(_ALIAS_PATTERN)["target"]
            if target == "\\relax":  # the idiom that undefines a command
                self._macros.pop(name, None)
                return
            macro = self._macros.get(target[1:]) or Macro(target, is_builtin_alias=True)
        elif keyword.endswith("def"):
            macro = self._parse_primitive_definition()
        elif keyword == "DeclareMathOperator":
            macro = Macro(rf"\operatorname{header['star'] or ''}{{{self._read_argument()}}}")
        elif keyword == "DeclarePairedDelimiter":
            macro = Macro(rf"\left{self._read_argument()} #1\right{self._read_argument()}", 1)
        elif _PARAMETERS_PATTERN.match(self._latex, self._offset):
            parameters = self._expect(_PARAMETERS_PATTERN)
            count = int(parameters["count"])
            macro = Macro(self._read_argument(), count, parameters["default"] if count else None)
        else:
            macro = Macro(self._read_argument())
        if keyword != "providecommand" or name not in self._macros:
            self._macros[name] = macro

    def _parse_primitive_definition(self) -> Macro:
        parameter_text = self._expect(_PARAMETER_TEXT_PATTERN)["text"].strip()
        numbers = re.findall(r"#(.?)", parameter_text)
        if numbers != list("123456789"[: len(numbers)]):
            raise _MalformedDefinitionError
        is_delimited = bool(re.sub(r"#\d|\s", "", parameter_text))
        return Macro(self._read_argument(), len(numbers), parameter_text=parameter_text if is_delimited else "")

    def _read_argument(self) -> str:
        """Consume a group or a single token, and return its text."""
        token = self._expect(_ARGUMENT_START_PATTERN)["token"]
        if token != "{":
            return token
        start = self._offset
        if start not in self._group_ends:
            raise _MalformedDefinitionError
        self._offset = self._group_ends[start] + 1
        return _normalize_body(self._latex[start : self._offset - 1])

    def _expect(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if not (match := pattern.match(self._latex, self._offset)):
            raise _MalformedDefinitionError
        self._offset = match.end()
        return match
