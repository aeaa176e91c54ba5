"""Macros of the physics, siunitx and mhchem packages, which are expanded to core LaTeX.

The patterns allow for the highlight markers ⁅ and ⁆, which can occur anywhere in an argument.
"""

import re
from collections.abc import Callable

from quizapp.typeset.latex.nodes import LatexNode, LatexParseError, to_style_run
from quizapp.typeset.latex.parser import CommandRegistry, LatexParser
from quizapp.typeset.latex.symbols import UPRIGHT_FONT, lookup_latex_symbol, parse_symbol_pairs
from quizapp.typeset.latex.tokenizer import join_tokens_with_highlights, tokenize_latex
from quizapp.typeset.styled_text import HIGHLIGHT_MARKERS

PACKAGE_COMMANDS = CommandRegistry()

# Each line is "aliases = template", and #0 is the optional argument. Repeating a name overloads it.
_MACRO_DEFINITIONS = r"""
    abs absolutevalue vqty = \left|#1\right|
    norm = \left\|#1\right\|
    floor = \left\lfloor #1\right\rfloor
    ceil = \left\lceil #1\right\rceil
    pqty = \left(#1\right)
    bqty = \left[#1\right]
    set Set Bqty = \left\{#1\right\}
    eval evaluated = \left.#1\right|
    order = \mathcal{O}\left(#1\right)
    bra Bra = \left\langle #1\right|
    ket Ket = \left|#1\right\rangle
    braket Braket = {\langle #1\rangle}
    braket ip innerproduct = {\langle #1|{#2}\rangle}
    ketbra dyad outerproduct = {\ket{#1}\bra{#1}}
    ketbra dyad outerproduct = {\ket{#1}\bra{#2}}
    expval ev = \left\langle #1\right\rangle
    expval ev = \mel{#2}{#1}{#2}
    mel matrixel = {\langle #1|{#2}|{#3}\rangle}
    comm commutator = \left[#1,#2\right]
    acomm anticommutator pb poissonbracket = \left\{#1,#2\right\}
    dv derivative = \frac{d}{d#1}
    dv derivative = \frac{d#1}{d#2}
    dv derivative = \frac{d^{#0}}{d{#1}^{#0}}
    dv derivative = \frac{d^{#0}#1}{d{#2}^{#0}}
    pdv partialderivative = \frac{\partial}{\partial #1}
    pdv partialderivative = \frac{\partial #1}{\partial #2}
    pdv partialderivative = \frac{\partial^2 #1}{\partial #2\,\partial #3}
    pdv partialderivative = \frac{\partial^{#0}}{\partial{#1}^{#0}}
    pdv partialderivative = \frac{\partial^{#0}#1}{\partial{#2}^{#0}}
    fdv = \frac{\delta}{\delta #1}
    fdv = \frac{\delta #1}{\delta #2}
    dd = \,d
    dd = \,d^{#0}
    vb vectorbold = \mathbf{#1}
    va vectorarrow = \vec{#1}
    vu vectorunit = \hat{\mathbf{#1}}
    divergence = \nabla\cdot
    curl = \nabla\times
    laplacian = \nabla^2
    qq qqtext = \quad\text{#1}\quad
    pmqty = \begin{pmatrix}#1\end{pmatrix}
    bmqty = \begin{bmatrix}#1\end{bmatrix}
    vmqty mdet = \begin{vmatrix}#1\end{vmatrix}
    displaylines = \begin{gathered}#1\end{gathered}
    prescript = {}^{#1}_{#2}#3
    slashed = \not{#1}
    cancelto = \overset{\to #1}{\cancel{#2}}
    pmod = {\ (\operatorname{mod}#1)}
    pod = {\ (#1)}
    tag = {\qquad(\text{#1})}
    tag* = {\qquad\text{#1}}
    LaTeX = \text{LaTeX}
    eqref = \text{(#1)}
    varlimsup = \limsup
    varliminf = \liminf
    varinjlim injlim = \operatorname*{inj\,lim}
    varprojlim projlim = \operatorname*{proj\,lim}
    smash mathclap mathllap mathrlap ensuremath mathinner vcenter = {#1}
    llap rlap clap = \text{#1}
    fbox = \boxed{\text{#1}}
    colorbox = \text{#2}
    fcolorbox = \boxed{\text{#3}}
    blue orange pink red green purple = {#1}
    textsuperscript = {}^{\text{#1}}
    textsubscript = {}_{\text{#1}}
"""
_PARAMETER_PATTERN = re.compile(r"#(\d)")
_MQTY_ENVIRONMENTS_BY_OPENER = {"(": (")", "pmatrix"), "[": ("]", "bmatrix"), "{": ("}", "matrix")}

_SI_PREFIXES = parse_symbol_pairs(
    "atto a femto f pico p nano n micro µ milli m centi c deci d deca da hecto h kilo k mega M "
    "giga G tera T peta P exa E"
)
_UNITS = parse_symbol_pairs(r"""
    meter m metre m second s gram g kilogram kg ampere A kelvin K mole mol candela cd hertz Hz
    newton N pascal Pa joule J watt W coulomb C volt V farad F ohm Ω siemens S weber Wb tesla T
    henry H lumen lm lux lx becquerel Bq gray Gy sievert Sv katal kat radian rad steradian sr
    liter L litre L minute min hour h day d tonne t hectare ha electronvolt eV dalton Da bar bar
    angstrom Å decibel dB astronomicalunit au celsius °C degreeCelsius °C degree ° percent \%
    um µm us µs ug µg""")
_UNIT_ABBREVIATIONS = """
    m km cm mm nm s ms ns g kg mg A mA K mol mmol Hz kHz MHz GHz N kN Pa kPa MPa J kJ W kW MW C
    V mV kV F L mL eV keV MeV GeV kWh dB"""
_UNITS |= {name: name for name in _UNIT_ABBREVIATIONS.split()}
_UNIT_POWERS = {"square": "2", "squared": "2", "cubic": "3", "cubed": "3"}
_UNIT_FACTOR_PATTERN = re.compile(
    r"(?P<per>\\per *)?(?:\\(?P<leading_power>square|cubic) *)?"
    rf"(?:\\(?P<prefix>{'|'.join(_SI_PREFIXES)}) *)?\\(?P<unit>{'|'.join(_UNITS)})(?![a-zA-Z]) *"
    r"(?:\\(?P<trailing_power>squared|cubed)|\\tothe\{(?P<power>[\d.]+)\})?"
)
_E_NOTATION_PATTERN = re.compile(r"(.*?)[eE]\+?(-?\d+|⁅[^⁅⁆]*⁆)(⁆?)")
_QUANTITY_PATTERN = re.compile(r"((?:[-+\d.,⁅⁆]|[eE](?=[-+]?\d))*) *(.*)")

_REACTION_ARROWS = parse_symbol_pairs("""
    <=>> xrightleftharpoons <<=> xrightleftharpoons <=> xrightleftharpoons
    <--> xtofrom <-> xleftrightarrow -> xrightarrow <- xleftarrow""")
_REACTION_ARROW_PATTERN = re.compile(rf"({'|'.join(_REACTION_ARROWS)})(?:\[([^]]*)\])?(?:\[([^]]*)\])?")
_EQUILIBRIUM_LABELS = {"<=>>": r"\text{mostly}{\to}", "<<=>": r"\text{mostly}{\gets}"}
_REACTION_OPERATORS = {"+": "+", "-": "-", "=": "=", "^": "↑", "v": "↓", "*": "·", ".": "·"}
_SPECIES_REWRITES = (
    (r"\\bond\{([-=#])\}", r"{\1}"),
    (r"^(?=[_^])", "{}"),  # an isotope's prescripts
    (r"\^(\d*[+-]|\d+)", r"^{\1}"),
    (r"_(\d+)", r"_{\1}"),
    (r"(?<=[A-Za-z)\]])([⁅⁆]?)(\d+)", r"\1_{\2}"),  # H2O
    (r"(?<=[A-Za-z)\]}])([+-])(?=⁆?(?:$|\([a-z]+\)))", r"^{\1}"),  # Na+
    (r"(?<=[A-Za-z)}])[*.](?=[\dA-Z])", "{·}"),  # CuSO4.5H2O
    (r"(?<=[A-Za-z)}])([-=])(?=[A-Z(])", r"{\1}"),  # C=O
    (r"(?<=^\d/\d)(?=[A-Z])", "~"),  # 1/2O2
    ("#", "{≡}"),
)


def _parse_macro_definitions() -> dict[str, dict[tuple[bool, int], str]]:
    """Index the templates by macro name, then by signature: (takes an optional argument, argument count)."""
    templates: dict[str, dict[tuple[bool, int], str]] = {}
    for line in _MACRO_DEFINITIONS.strip().splitlines():
        names, template = line.split(" = ")
        signature = "#0" in template, max(map(int, _PARAMETER_PATTERN.findall(template)), default=0)
        for name in names.split():
            templates.setdefault(name, {})[signature] = template
    return templates


_MACRO_TEMPLATES = _parse_macro_definitions()


@PACKAGE_COMMANDS.register(*_MACRO_TEMPLATES)
def _expand_macro(parser: LatexParser, name: str) -> LatexNode | None:
    """Consume the arguments of the macro `name`, push the matching expansion, and parse its first node."""
    tokens, overloads = parser.tokens, _MACRO_TEMPLATES[name]
    is_highlighted = tokens.last_token.is_highlighted
    if any(arity for _, arity in overloads) and tokens.accept("*"):
        overloads = _MACRO_TEMPLATES.get(f"{name}*", overloads)
    has_parameters = any(takes_option or arity for takes_option, arity in overloads)
    option = tokens.read_raw_optional_argument() if has_parameters else None
    templates = {arity: text for (takes_option, arity), text in overloads.items() if takes_option == bool(option)}
    if not templates:  # dropping the argument could change the meaning
        raise LatexParseError(f"Macro {name!r} takes no optional argument")
    arguments = [tokens.read_raw_argument() for _ in range(min(templates))]
    while len(arguments) + 1 in templates and tokens.peek() == "{":
        arguments.append(tokens.read_raw_argument())
    values, expansion = [option or [], *arguments], []
    for index, part in enumerate(_PARAMETER_PATTERN.split(templates[len(arguments)])):
        expansion += values[int(part)] if index % 2 else tokenize_latex(part, is_highlighted=is_highlighted)
    tokens.push_tokens(expansion)
    return parser.parse_primary()


@PACKAGE_COMMANDS.register("div")
def _parse_division_or_divergence(parser: LatexParser, name: str) -> LatexNode | None:
    if parser.tokens.match_lookahead(r"[ {(]*\\(?:v[abu]|vec|grad|curl)\b"):
        return _expand_macro(parser, "divergence")
    return lookup_latex_symbol(name)


@PACKAGE_COMMANDS.register("mqty")
def _parse_matrix_quantity(parser: LatexParser, name: str) -> LatexNode | None:
    """Parse a matrix whose delimiters are those that enclose the argument."""
    opener = parser.tokens.consume().text
    if opener not in _MQTY_ENVIRONMENTS_BY_OPENER:
        raise LatexParseError(r"Expected (, [ or { after \mqty")
    closer, environment = _MQTY_ENVIRONMENTS_BY_OPENER[opener]
    body = join_tokens_with_highlights(parser.tokens.read_until_closer(opener, closer))
    parser.tokens.push_latex(rf"\begin{{{environment}}}{body}\end{{{environment}}}")
    return parser.parse_primary()


@PACKAGE_COMMANDS.register("SI qty")
def _parse_quantity(parser: LatexParser, name: str) -> LatexNode | None:
    r"""Parse a siunitx quantity. With fewer than two arguments, \qty is the delimiter macro of the physics package."""
    tokens = parser.tokens
    option = tokens.read_raw_optional_argument()
    if name == "qty" and tokens.peek() != "{":
        tokens.push_latex("" if option is None else f"[{join_tokens_with_highlights(option)}]")
        return None
    number = join_tokens_with_highlights(tokens.read_raw_argument())
    if name == "qty" and tokens.peek() != "{":
        tokens.push_latex(rf"\{{{number}\}}")
        return None
    unit = join_tokens_with_highlights(tokens.read_raw_argument())
    return _parse_upright(parser, _convert_siunitx_quantity(number, unit))


def _parse_upright(parser: LatexParser, latex: str) -> LatexNode:
    parser.tokens.push_latex(f"{{{latex}}}")
    return parser.parse_argument(UPRIGHT_FONT)


def _convert_siunitx_number(source: str) -> str:
    latex = re.sub(r"(?<=\d),(?=\d)", "{,}", source).replace("+-", r"\pm ")
    latex = re.sub(r"(?<=\d) ?x ?(?=\d)", "×", latex)
    match = _E_NOTATION_PATTERN.fullmatch(latex)
    if not match:
        return latex
    mantissa, exponent, highlight_end = match.groups()
    if r"\pm" in mantissa:
        mantissa = f"({mantissa})"
    times_sign = "×" if mantissa.strip("⁅+-") else ""
    return f"{mantissa}{times_sign}10^{{{exponent}}}{highlight_end}"


def _convert_siunitx_unit(source: str) -> str:
    latex = _UNIT_FACTOR_PATTERN.sub(_convert_unit_factor, source).strip()
    latex = re.sub(r"(\\[a-zA-Z]+) +", r"{\1}", latex)
    latex = re.sub(r"\^(-?\d+)", r"^{\1}", latex)
    return re.sub(r"(?<!\\) +|\.(?!\d)|\*", "~", latex)


def _convert_unit_factor(match: re.Match[str]) -> str:
    power = match["power"] or _UNIT_POWERS.get(match["leading_power"] or match["trailing_power"], "")
    if match["per"]:
        power = f"-{power or 1}"
    symbol = _SI_PREFIXES.get(match["prefix"], "") + _UNITS[match["unit"]]
    return f"{symbol}^{{{power}}} " if power else f"{symbol} "


def _convert_siunitx_quantity(number: str, unit: str) -> str:
    unit_latex = _convert_siunitx_unit(unit)
    separator = "~" if number and unit_latex not in ("", "°", r"\%") else ""
    return _convert_siunitx_number(number) + separator + unit_latex


def _convert_siunitx_angle(source: str) -> str:
    components = zip(source.split(";"), "°′″", strict=False)
    return "".join(_convert_siunitx_number(number) + unit for number, unit in components if number)


def _convert_mhchem_quantity(source: str) -> str:
    """Convert a number that is followed by its unit, such as "8.314 J K-1"."""
    match = _QUANTITY_PATTERN.match(source)
    return _convert_siunitx_quantity(match[1], re.sub(r"(?<=[a-zA-Z])(?=-?\d)", "^", match[2])) if match else source


def _convert_mhchem_equation(source: str) -> str:
    r"""Convert the commonly used subset of the \ce syntax."""
    source = re.sub(f"⁅?{_REACTION_ARROW_PATTERN.pattern}⁆?", r" \g<0> ", source)
    return r"\ ".join(map(_convert_reaction_term, re.findall(r"(?:\[[^][]*\]|\S)+", source.replace("$", ""))))


def _convert_reaction_term(term: str) -> str:
    plain_term = term.strip(HIGHLIGHT_MARKERS)
    if plain_term in _REACTION_OPERATORS:
        return term.replace(plain_term, _REACTION_OPERATORS[plain_term])
    if match := _REACTION_ARROW_PATTERN.fullmatch(plain_term):
        arrow, *labels = match.groups("")
        upper_label, lower_label = (_convert_species(label).replace(" ", "~") for label in labels)
        lower_label = lower_label or _EQUILIBRIUM_LABELS.get(arrow, "")
        return term.replace(plain_term, rf"\{_REACTION_ARROWS[arrow]}[{lower_label}]{{{upper_label}}}")
    return _convert_species(term)


def _convert_species(species: str) -> str:
    for pattern, replacement in _SPECIES_REWRITES:
        species = re.sub(pattern, replacement, species)
    return species


_CONVERTERS_BY_COMMAND: dict[str, Callable[[str], str]] = {
    "ce": _convert_mhchem_equation,
    "pu": _convert_mhchem_quantity,
    "num": _convert_siunitx_number,
    "si": _convert_siunitx_unit,
    "unit": _convert_siunitx_unit,
    "ang": _convert_siunitx_angle,
}


@PACKAGE_COMMANDS.register(*_CONVERTERS_BY_COMMAND)
def _parse_converted_argument(parser: LatexParser, name: str) -> LatexNode:
    """Convert the argument of the command `name` from its package's notation to LaTeX, and parse the result."""
    parser.tokens.read_raw_optional_argument()
    source = join_tokens_with_highlights(parser.tokens.read_raw_argument())
    node = _parse_upright(parser, _CONVERTERS_BY_COMMAND[name](source))
    return node if name == "num" else to_style_run(node)
