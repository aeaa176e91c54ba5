import json
import re
from datetime import timedelta

import pytest

from quizapp.errors import QuizappError
from quizapp.scheduling.state import Rating
from quizapp.study.card_actions import suspend_cards
from quizapp.study.search import SearchIndex, search_cards
from quizapp.study.search_query import join_query_arguments
from tests.support.study import get_cards_by_question, rate_card_by_question

WEEK_1_DECK = """## Rivers

Q: 1 Straße nach İzmir?
@tags geo::europe
A: Über die
Donau

Q: 2 東京はどこ?
@tags geo::asia
A: 日本

Q: 3 What is $\\varepsilon$, at 100% of \\$5?
@tags maths
A: A two-sided tolerance
"""
WEEK_10_DECK = """## Ancient rivers

Q: 4 ΟΔΥΣΣΕΥΣ?
@tags geometry
A: Cafe\u0301 x:y

C: 5 Волга [течёт].
"""


@pytest.fixture
def run_search(collection, add_deck, clock):
    """A function that runs a search and returns the leading digit of each matching question."""
    add_deck(WEEK_1_DECK, "My course/week1.md")
    add_deck(WEEK_10_DECK, "My course/week10.md")
    return lambda *arguments, **options: "".join(
        card.question[0] for card in search_cards(collection, *arguments, **options)
    )


def test_queries_match_expected_cards(run_search):
    expected_by_query = {
        "": "12345",
        "STRASSE": "1",
        "izmir": "1",
        "über DONAU": "1",
        '"die donau"': "1",
        '"donau die"': "",
        "“die donau”": "1",
        "京": "2",
        "οδυσσευς": "4",
        "café": "4",
        "ТЕЧЁТ": "5",
        "ε tolerance": "3",
        "\\varepsilon": "3",
        "$5": "3",
        "%": "3",
        "_": "",
        "x:y": "4",
        "-": "3",
        "two-sided": "3",
        "-donau -日本": "345",
        '-"die donau"': "2345",
        "deck:week1": "123",
        "deck:week": "12345",
        "deck:week1*": "12345",
        'deck:"my course"': "12345",
        '"deck:my course::week10"': "45",
        "-DECK:Week10": "123",
        "deck:nowhere": "",
        "tag:geo": "12",
        "tag:geo::asia": "2",
        "tag:geom": "4",
        "-tag:geo -tag:maths": "45",
        "topic:rivers": "123",
        "topic:anc": "45",
        "kind:cloze": "5",
        "cafe": "4",
        "uber dónau": "1",
        "donau or 日本": "12",
        "donau OR 日本 tag:maths": "1",
        "tag:maths and donau or 日本": "2",
        "(donau or 日本) tag:geo::asia": "2",
        "-(donau or tag:maths) deck:week1": "2",
        '((kind:cloze) or ("die donau" or -(-cafe)))': "145",
        "deck:week10 or tag:maths": "345",
        "(cafe or donau)(tag:geo or 日本)": "1",
        '"or"': "",
    }
    assert {query: run_search(query) for query in expected_by_query} == expected_by_query


def test_parentheses_in_a_word_or_in_quotes_are_text(collection, add_deck, run_search):
    add_deck("Q: 6 f(x) and (x+1)^2?\nA: P(A or B)\n\nQ: 7 f x, P(A), B), x+1 ^2\nA: [0,1)\n")
    for query in ("f(x)", '"f(x)"', '"P(A or B)"', "P(A or B)", "(x+1)^2", "(f(x) or absent)", '"(x"'):
        assert run_search(query) == "6", query
    assert run_search('"[0,1)"') == "7"


@pytest.mark.parametrize(
    ("query", "expected_message", "expected_incremental_count"),
    [
        ("donau or", "no term after 'or'", 1),
        ("or donau", "no term before 'or'", 1),
        ("donau or or 日本", "no term before 'or'", 2),
        ("(donau and)", "no term after 'and'", 1),
        ("(donau or 日本", "( that is not closed", 2),
        ("donau -(", "( that is not closed", 1),
        ("f(x or donau", "( that is not closed", 0),
        ("donau or 日本)", ") that closes nothing", 1),
        ("donau or ()", "empty ()", 1),
        ('"die don', '" that is not closed', 1),
        ("donau or tag:", "empty term: tag:", 1),
        ("deck:", "empty term: deck:", 5),
        ('donau or " "', "empty term", 1),
        ("\u0301", "empty term", 5),
    ],
)
def test_malformed_query_is_an_error_unless_it_is_being_typed(
    collection, run_search, query, expected_message, expected_incremental_count
):
    with pytest.raises(QuizappError, match=re.escape(expected_message)):
        run_search(query)
    index = SearchIndex(collection, collection.deck_tree.root.get_subtree_deck_ids())
    assert len(index.find_cards(query, collection.today)) == expected_incremental_count


def test_exact_search_rejects_abbreviations_and_likely_typos(run_search):
    for query in ("", " ", "deck:week", "-tag:mahts", "-tags:maths", "tag:geo - donau", "--donau", "-(a)-(b)"):
        run_search(query)
        with pytest.raises(QuizappError):
            run_search(query, is_exact=True)
    expected_by_query = {"deck:*": "12345", "tag:geom*": "4", "topic:Ancient rivers": "45", '"x:y" or tag:geo': "124"}
    assert {query: run_search(query, is_exact=True) for query in expected_by_query} == expected_by_query


@pytest.mark.parametrize("query", ["( " * 5000, "a or " * 5000], ids=["groups", "terms"])
def test_oversized_query_is_rejected(run_search, query):
    with pytest.raises(QuizappError, match="at most"):
        run_search(query)


def test_name_with_the_same_accents_takes_precedence(add_deck, run_search):
    add_deck("Q: 6?\n@tags año\nA: .\n\nQ: 7?\n@tags ano\nA: .\n\nQ: 8?\n@tags été\nA: .\n")
    assert [run_search(f"tag:{name}") for name in ("año", "ano", "ete", "et")] == ["6", "7", "8", "8"]


def test_shell_argument_stays_one_operand(run_search):
    assert run_search(join_query_arguments(["tag:geo or tag:maths", "日本"])) == "2"
    assert run_search(join_query_arguments(["-(donau or 日本)", "deck:week1"])) == "3"
    assert run_search(join_query_arguments(["(", "die donau", "or", "cafe", ")"])) == "14"
    assert run_search(join_query_arguments(["donau or cafe", "is:new"])) == ""
    with pytest.raises(QuizappError, match="empty term"):
        run_search(join_query_arguments(["tag:geo", ""]))


def test_state_filters_and_sort_orders(collection, run_search, clock):
    young_question, mature_question, leech_question, suspended_question, _ = get_cards_by_question(collection)
    for _ in range(9):
        rate_card_by_question(collection, leech_question, Rating.AGAIN)
        clock.shift(timedelta(days=1))
    for gap_days in (6, 17):
        rate_card_by_question(collection, mature_question, Rating.EASY)
        clock.shift(timedelta(days=gap_days))
    rate_card_by_question(collection, mature_question, Rating.EASY)
    rate_card_by_question(collection, young_question, Rating.AGAIN)
    suspend_cards(collection, [get_cards_by_question(collection)[suspended_question].id])
    expected_by_state = {"due": "13", "new": "45", "young": "13", "mature": "2", "suspended": "4", "leech": "3"}
    assert {state: run_search(f"is:{state}") for state in expected_by_state} == expected_by_state
    assert run_search("is:new -is:susp") == "5"
    expected_by_order = {"due": "31245", "interval": "13245", "ease": "13245", "lapses": "31245"}
    assert {order: run_search("", order) for order in expected_by_order} == expected_by_order


def test_sorting_by_question_ignores_case(collection, add_deck):
    add_deck("Q: b\nA: .\n\nQ: C\nA: .\n\nQ: a\nA: .\n")
    assert [card.question for card in search_cards(collection, "", "question")] == ["a", "b", "C"]


def test_empty_collection_has_no_matches(collection):
    assert search_cards(collection, "a is:due tag:b deck:c", "question") == []


@pytest.mark.parametrize(
    ("arguments", "expected_digits"),
    [
        (["-donau", "-日本", "deck:week1"], "3"),
        (["deck:My course", "die donau"], "1"),
        (["tag:geo -donau"], "2"),
        (["topic:Ancient rivers"], "45"),
        (["-topic:Ancient rivers"], "123"),
        (["deck:week1 donau"], "1"),
        (["tag:geo is:new", "日"], "2"),
        (["-what", "-die donau"], "245"),
    ],
)
def test_cards_command_accepts_shell_split_queries(run_search, run_cli, arguments, expected_digits):
    cards = json.loads(run_cli("cards", *arguments, "--json").stdout)
    assert "".join(card["question"][0] for card in cards) == expected_digits


@pytest.mark.parametrize(
    ("argument", "exit_code", "expected_message"),
    [("is:bogus", 1, "is:bogus"), ("--jsno", 2, "--jsno"), ("absent", 0, "No card matches")],
)
def test_cards_command_reports_invalid_or_unmatched_query(run_search, run_cli, argument, exit_code, expected_message):
    result = run_cli("cards", argument)
    assert (result.exit_code, result.stdout) == (exit_code, "")
    assert expected_message in result.stderr
