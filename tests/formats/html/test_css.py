"""Tests for the CSS rules that hide an element on the front of a card."""

import pytest

from quizapp.formats.html.css import VisibilityRules
from quizapp.formats.html.to_markdown import html_to_markdown


def is_answer_visible(css, style=""):
    html = f'<div id=box><p>Peru? <span class="a b" data-side="back" style="{style}">Lima</span></p></div>'
    return {"Peru?": False, "Peru? Lima": True}[html_to_markdown(html, None, VisibilityRules(css, "card2"))]


@pytest.mark.parametrize(
    "css",
    [
        ".a { DISPLAY: NONE }",
        ".a { opacity: 0.0 }",
        ".a { color: rgba(0, 0, 0, 0) }",
        ".a { filter: blur(5px) } .a:hover { filter: none }",
        ".a { max-height: 0; overflow: hidden }",
        ".a { position: absolute; left: -9999px }",
        ".a { display: none; animation: fade 1s }",
        ".a:not(.shown) { display: none }",
        "#box:not(:hover) .a { display: none }",
        '[data-side="back"] { display: none }',
        "@media screen { .b { color: red } .a { display: none } }",
        ".card2 .a { display: none }",
        "#qa > div > p > * { display: none }",
        ".a.b { display: none } .a { display: inline }",
        ".a { display: none !important } #box .a { display: inline }",
        ".a { display: none } #box > span { display: inline }",
    ],
)
def test_rule_hides_element(css):
    assert not is_answer_visible(css)


@pytest.mark.parametrize(
    "css",
    [
        ".a { opacity: 0.05 }",
        ".a { color: rgb(0, 0, 0) }",
        ".a { filter: blur(0px) }",
        ".a { height: 0 }",
        ".a { opacity: 0; animation: fade 1s forwards }",
        ".a { color: transparent; -webkit-background-clip: text }",
        ".a:not(.b) { display: none }",
        ".a:hover { display: none }",
        ".a::before { display: none }",
        "[data-side=front] { display: none }",
        "@media print { .a { display: none } }",
        ".card1 .a { display: none }",
        "#box > .a { display: none }",
        "p #box .a { display: none }",
        ".a { display: none } .b { display: inline }",
        "#box .a { display: inline } .a.b { display: none }",
    ],
)
def test_rule_leaves_element_visible(css):
    assert is_answer_visible(css)


def test_inline_style_overrides_all_but_important_rules():
    assert is_answer_visible("#box .a { display: none }", "display: inline")
    assert not is_answer_visible(".a { display: none !important }", "display: inline")


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        (".q + span { display: none }", "a c d"),
        (".q ~ span { display: none }", "a d"),
        ("hr + * { display: none }", "a b c"),
        ("hr:empty + *, .q:empty + * { display: none }", "a b c"),
        ("#box > :nth-child(3) { display: none }", "a b d"),
        ("span:nth-of-type(odd) { display: none }", "b d"),
        ("span:nth-child(-n + 2) { display: none }", "c d"),
        ("span:not(:first-child) { display: none }", "a d"),
        ("span { display: none } .q + span { display: inline }", "b d"),
        ("[class^=q] { display: none }", "b c d"),
        (":is(.q, ins), [class='X' i] { display: none }", "b c"),
        ("@import 'a;b'; @media print, screen { [class='Q' i] { display: none } }", "b c d"),
        ("span { font-size: 0 }", "d"),
        ("#box { font: 0/0 a } .q { font-size: 1rem } ins { font-size: 2em }", "a"),
        ("span { font-size: 0.8em } span:empty { display: none }", "a b c d"),
        ("@media (min-width: 1px) { .q { display: none } }", "b c d"),
        ("@media (max-width: 600px) { .q { display: none } }", "a b c d"),
        ("#box { color: red; .q { display: none; &:hover { display: inline } } }", "b c d"),
    ],
)
def test_structural_selectors_and_font_sizes(css, expected):
    html = "<div id=box><span class=q>a</span> <span>b</span> <span>c</span><hr><ins>d</ins></div>"
    assert html_to_markdown(html, None, VisibilityRules(css)).split() == expected.split()
