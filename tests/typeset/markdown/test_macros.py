import pytest

from quizapp.typeset.latex.macros import Macro, MacroExpansionError
from quizapp.typeset.markdown.macros import consume_markdown_definitions, expand_markdown


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("$$\\def\\a{x}$$\nIs $\\a$ \\a or `$\\a$`?", "Is $x$ \\a or `$\\a$`?"),
        (r"\(\def\a{x}\) \(\def\b{y}\)    So \[\a\b\]", r"So \[xy\]"),
        (r"$\def\a{x} \a + 1$", "$x + 1$"),
        ("$$\n\\def\\a{x}\n\\a\n$$", "$$\nx\n$$"),
        (r"$\def\a{x}$2$\a$", r"2\(x\)"),
        (r"$\def\a{}$a $\a$ b", "a ${}$ b"),
        (r"$\def\a{x}$\begin{align}\a\end{align}", r"\begin{align}x\end{align}"),
        ("```\n$\\def\\a{x}$\n```\n\\def\\a{x} $\\a$", "```\n$\\def\\a{x}$\n```\n\\def\\a{x} $\\a$"),
    ],
)
def test_only_formulas_define_and_use_macros(markdown: str, expected: str) -> None:
    macros = {}
    remainder = consume_markdown_definitions(markdown, macros)
    assert expand_markdown(remainder, macros) == expected


def test_the_formulas_of_a_text_share_a_limit() -> None:
    with pytest.raises(MacroExpansionError, match="expand to over 200,000 characters"):
        expand_markdown(r"$\a$ " * 1000, {"a": Macro("\\b" * 500), "b": Macro("")})
