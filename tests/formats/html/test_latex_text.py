"""Tests for the conversion of the text-mode LaTeX in Anki's [latex] tags."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quizapp.formats.html.to_markdown import HtmlConversionReport, html_to_markdown

FRAGMENTS = [
    *(r"\begin{itemize}", r"\end{itemize}", r"\begin{tabular}", r"\end{tabular}", r"\begin{align}", r"\item["),
    *(r"\textbf{", r"\bf ", r"\(", r"\[", r"\]", "\\\\", "\\", "$", "$$", "{", "}", "]", "&amp;", "<br>", "a"),
]


@pytest.mark.parametrize(
    ("latex", "markdown"),
    [
        (
            r"A \textbf{prime} $p$ has \emph{two} divisors.\begin{itemize}\item one \item itself\end{itemize}",
            "A **prime** $p$ has *two* divisors.\n\n- one\n- itself",
        ),
        (r"\begin{enumerate}[a)]\item $x$ \item[Case] y\end{enumerate}", "1. $x$\n2. **Case** y"),
        (r"{\bf a \emph{b}} c\\d<br><br>e", "**a *b*** c\\\nd\n\ne"),
        (r"G\"odel's 5\% --- ``\$3'' c\textsuperscript2", "Gödel's 5% — “\\$3” c<sup>2</sup>"),
        (r"$a \$ b$ &lt;b&gt; *", r"\(a \$ b\) \<b> \*"),
        (r"\begin{align*}a &amp;= b\end{align*}", r"$$\begin{align*}a &= b\end{align*}$$"),
        (r"so \begin{displaymath}a\end{displaymath}", "so $$a$$"),
        (r"\frac{a}{b} + c", r"$\frac{a}{b} + c$"),
        (r"keep \unknown{this}", r"keep $\unknown{this}$"),
        (r"\begin{table}[h]\centering\caption{Masses of $p$}\end{table}", "Masses of $p$"),
        (r"\begin{theorem}If $x$\end{theorem}", "**Theorem.** If $x$"),
        (r"\begin{tabular}{l|l}a &amp; b\\ \hline 1 &amp; $2$\end{tabular}", "| a | b |\n| --- | --- |\n| 1 | $2$ |"),
    ],
)
def test_latex_text_converts_to_expected_markdown(latex, markdown):
    assert html_to_markdown(f"[latex]{latex}[/latex]") == markdown


def test_drawing_is_kept_as_source_and_reported():
    report, latex = HtmlConversionReport(), r"\begin{tikzpicture}\draw (0,0) circle (1);\end{tikzpicture}"
    assert html_to_markdown(f"[latex]{latex}[/latex]", report) == f"$${latex}$$"
    assert report.warning_messages == {"A LaTeX drawing was kept as source code."}


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12))
def test_malformed_latex_keeps_surrounding_text(fragments):
    markdown = html_to_markdown(f"before [latex]{''.join(fragments)}[/latex] after")
    assert "before" in markdown and "after" in markdown
