import pytest

from tests.support.study import build_numbered_deck_text, get_cards_by_question

MULTIPART_CARD = "Q: Take 6.\n@part Double it.\n@count d = 12\n@part Add one.\n@count d + 1\n"
PROBLEM_CARD = "Q: Six sevens?\n@count 42\n@hint Not 40.\n@slip 13 => Added.\nA: By the table.\n"
YEAR_CARD = "Q: Year?\n@number 1945\n"


def read_ratings(collection):
    """Return the logged ratings in order, from 1 (Again) to 4 (Easy)."""
    return [rating for (rating,) in collection.db.execute_sql("SELECT grade FROM events WHERE grade ORDER BY id")]


@pytest.mark.parametrize(
    ("deck_text", "input_lines", "expected_ratings", "expected_texts"),
    [
        pytest.param(
            build_numbered_deck_text(2),
            ["", "4", "", ""],
            [4, 3],
            ["Answer 2", "You reviewed 2 cards"],
            id="default-rating",
        ),
        pytest.param(build_numbered_deck_text(1), ["", "7", "good"], [3], ["Type 1, 2, 3 or 4"], id="invalid-rating"),
        pytest.param(
            PROBLEM_CARD, ["4 2", "6*7", ""], [3], ["Not graded", "Right.", "By the table."], id="unparsable-response"
        ),
        pytest.param(
            PROBLEM_CARD, [":hint", ":calc 40+2", "42", ""], [2], ["Hint: Not 40.", "\n42\n"], id="hint-and-calculator"
        ),
        pytest.param(YEAR_CARD, ["1944", "1945", ""], [2], ["That is close", "Right."], id="near-miss-corrected"),
        pytest.param(YEAR_CARD, ["1944", "1946", ""], [1], ["Wrong.", "must be exact"], id="near-miss-repeated"),
        pytest.param(YEAR_CARD, ["1900", "1945", ""], [3], ["rounded too far"], id="coarse-rounding-corrected"),
        pytest.param(PROBLEM_CARD, ["13", ""], [1], ["Wrong.", "Added."], id="common-mistake"),
        pytest.param(PROBLEM_CARD, ["13", "3"], [3], ["Wrong."], id="rating-override"),
        pytest.param(PROBLEM_CARD, [":show", ""], [1], ["42"], id="show-answer"),
        pytest.param(
            MULTIPART_CARD, ["10", "11", ""], [1], ["Part 2 of 2", "Wrong.", "Right."], id="error-carried-forward"
        ),
        pytest.param("Q: Pick all.\n- [x] a\n- [x] b\n", ["1 2", ""], [3], ["Right."], id="multiple-choice"),
        pytest.param("Q: Who?\n@text Boole\n", ["Bool", ""], [1], ["[missing: e]"], id="misspelled-text"),
        pytest.param(build_numbered_deck_text(1), ["", "q", "3"], [], [], id="quit"),
        pytest.param(build_numbered_deck_text(1), [":udno", "", "4"], [4], ["no command :udno"], id="unknown-command"),
        pytest.param(
            "Q: Save and quit?\n@text :wq\n",
            [":hnit", ":wq", ""],
            [3],
            ["no command :hnit"],
            id="response-starts-with-colon",
        ),
        pytest.param("Q: Who?\n@text Gödel\n", ["G\ufffddel", "Gödel", ""], [3], ["not UTF-8"], id="invalid-utf8"),
    ],
)
def test_review_records_ratings_and_prints_feedback(
    collection, add_deck, run_cli, deck_text, input_lines, expected_ratings, expected_texts
):
    add_deck(deck_text)
    result = run_cli("review", "--plain", input="\n".join(input_lines) + "\n")
    assert (result.exit_code, read_ratings(collection)) == (0, expected_ratings)
    for text in expected_texts:
        assert text in result.stdout


def test_undo_suspend_and_bury_shortcuts(collection, add_deck, run_cli):
    add_deck(build_numbered_deck_text(3))
    run_cli("review", "--plain", input="\n4\nu\ns\nb\n")
    cards = get_cards_by_question(collection).values()
    suspended_state, buried_state, untouched_state = (card.scheduling_state for card in cards)
    assert (suspended_state.is_suspended, suspended_state.review_count) == (True, 0)
    assert ((buried_state.due_date - collection.today).days, untouched_state.due_date) == (1, None)


def test_review_adds_path_and_strips_control_characters(collection, run_cli, tmp_path):
    deck_path = tmp_path / "new.md"
    deck_path.write_text("## To\x1b[2Jpic\nQ: Hi \x1b]0;title\x07there\nA: x\n")
    result = run_cli("review", "--plain", deck_path, input="")
    assert "Hi there" in result.stdout
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("deck_text", "input_lines", "expected_ratings", "expected_texts"),
    [
        pytest.param(
            build_numbered_deck_text(2),
            ["", "", "", "x", "1", "q"],
            [3, 1],
            ["Type 1 or 3", "1 of 2 (50%)."],
            id="self-graded",
        ),
        pytest.param(build_numbered_deck_text(1), ["?", ""], [], [":quit (q)", "Answer 1"], id="help"),
        pytest.param(
            PROBLEM_CARD, ["13", "3", ":hint", "42", ":quit"], [3, 2], ["Added.", "Not 40.", "2 of 2"], id="auto-graded"
        ),
        pytest.param(MULTIPART_CARD, ["12", "1"], [1], ["Enter is Wrong", "0.5 of 1"], id="partial-credit"),
    ],
)
def test_drill_logs_results_without_scheduling(
    collection, add_deck, run_cli, deck_text, input_lines, expected_ratings, expected_texts
):
    add_deck(deck_text)
    result = run_cli("drill", "--plain", input="\n".join(input_lines) + "\n")
    assert (result.exit_code, read_ratings(collection)) == (0, expected_ratings)
    assert all(card.scheduling_state.due_date is None for card in get_cards_by_question(collection).values())
    for text in expected_texts:
        assert text in result.stdout


@pytest.mark.parametrize("command", [":bury", ":later"])
def test_bury_command_and_its_alias_postpone_card(collection, add_deck, run_cli, command):
    add_deck(build_numbered_deck_text(1))
    run_cli("review", "--plain", input=f"{command}\n")
    [card] = get_cards_by_question(collection).values()
    assert (card.scheduling_state.due_date - collection.today).days == 1
