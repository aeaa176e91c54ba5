"""Tests for LaTeX commands that position a formula in the surrounding text."""

import pytest

from quizapp.typeset import typeset_text


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (r"One.$\newline$Two.", "One.\nTwo."),
        (r"One $\newline$ $\\$ two", "One\ntwo"),
        (r"So $\newline x=1\newline\newline$ where", "So\nx = 1\nwhere"),
        ("$\\newline$One $\\newline$\n\nTwo", "One\n\nTwo"),
        (r"$\text{a\newline b}$", "a b"),
        (r"$x \mathrel{\vcenter{:}}= 1$", "x := 1"),
    ],
)
def test_layout_command_is_not_shown_as_source(markdown, expected):
    assert typeset_text(markdown) == expected
