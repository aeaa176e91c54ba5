"""Tests for the GIFT reader."""

import pytest

from quizapp.typeset import typeset_text
from tests.formats.helpers import import_text, join_warning_reasons, round_trip_cards


def import_gift(directory, text):
    return import_text(directory, text, "bank.gift")


def import_question(directory, text):
    (card,) = round_trip_cards(directory, import_gift(directory, text))
    return card.ask(0)


def grade_options(question, *texts):
    option_texts = [typeset_text(option) for option in question.options]
    return question.grade(" ".join(str(option_texts.index(text) + 1) for text in texts))


@pytest.mark.parametrize(
    ("answers", "correct_responses", "incorrect_responses"),
    [
        ("1789", ["1789"], ["1790"]),
        ("3:2", ["1", "5"], ["5.01", "0.99"]),
        ("-2.719..-2.718", ["-2.719", "-2.718"], ["-2.7191", "2.718"]),
        ("-5..5", ["-5", "0", "5"], ["5.01"]),
        ("2,5:0,1", ["2.6"], ["2.61"]),
        ("6.02e23:1e21", ["6.03e23"], ["6.04e23"]),
        ("=%0%5#No =%100%9:0 =%50%9:2#Near", ["9"], ["5", "10"]),
        ("=9 =%0%five#Use digits.", ["9"], ["5"]),
        ("3:1~#Far off", ["4"], ["4.11"]),
    ],
)
def test_numeric_answer_preserves_tolerance(tmp_path, answers, correct_responses, incorrect_responses):
    question = import_question(tmp_path, f"How much? {{#{answers}}}")
    verdicts = [
        question.grade(response, was_precision_requested=True).verdict
        for response in correct_responses + incorrect_responses
    ]
    assert verdicts == ["right"] * len(correct_responses) + ["wrong"] * len(incorrect_responses)


def test_solution_includes_range_and_partial_credit_answers(tmp_path):
    solution = typeset_text(import_question(tmp_path, "How many? {#=2..4 =%50%3:2}").solution)
    assert solution == "Any number from 2 to 4 is right.\n\nPartly right: 3 ± 2"


def test_feedback_on_incorrect_number_becomes_common_mistake(tmp_path):
    question = import_question(tmp_path, "Legs of a spider? {#\n=8\n=%0%6#That is an insect.\n####Arachnid.}")
    assert "That is an insect." in question.grade("6").message
    assert question.solution == "Arachnid."


@pytest.mark.parametrize(
    "answers",
    [
        "=iron#Yes ~neon#A gas",
        "~neon#A gas=iron#Yes",
        "= iron # Yes ~ neon # A gas",
        "\n// aside\n~%-50%neon #A gas\n\n=[plain]iron #Yes\n\n",
    ],
)
def test_choices_preserve_feedback(tmp_path, answers):
    question = import_question(tmp_path, f"::Metals:: Which is one? {{{answers}}}")
    assert question.text == "Which is one?"
    assert (grade_options(question, "iron").verdict, grade_options(question, "neon").verdict) == ("right", "wrong")
    assert "A gas" in grade_options(question, "neon").message


def test_weights_without_equals_marker_give_multiple_correct_choices(tmp_path):
    question = import_question(tmp_path, "Primes? {~%33.33333%2 ~%33.33333%3 ~%33.33333%5 ~%-100%9}")
    assert grade_options(question, "2", "3", "5").verdict == "right"
    assert grade_options(question, "2", "3").verdict == "wrong"


def test_true_false_lists_incorrect_feedback_first(tmp_path):
    question = import_question(tmp_path, "Ice sinks. {FALSE#Try a glass.#Good.}")
    assert (grade_options(question, "False").verdict, grade_options(question, "False").message) == ("right", "Good.")
    assert "Try a glass." in grade_options(question, "True").message


def test_short_answer_accepts_only_full_credit_answers(tmp_path):
    text = "Symbol W? {=tungsten =wolfram#Older. =%50%metal =%0%*#Think of bulbs.}"
    question = import_question(tmp_path, text)
    verdicts = [question.grade(response).verdict for response in ("Wolfram", "metal", "*")]
    assert verdicts == ["right", "wrong", "wrong"]
    assert "Think of bulbs." in question.solution
    assert "partial credit" in join_warning_reasons(import_gift(tmp_path, text), is_skipped=False)


def test_matching_creates_card_per_pair_with_distractors(tmp_path):
    cards = round_trip_cards(tmp_path, import_gift(tmp_path, "Capital of {=Peru -> Lima =Chad -> N'Djamena = -> Oslo}"))
    assert [(card.question[-4:], card.answer) for card in cards] == [("Peru", "Lima"), ("Chad", "N'Djamena")]
    assert "Oslo" in cards[0].ask(0).options


@pytest.mark.parametrize("answers", ["=x = 2 ~x = 3", "\n=x = 2\n~x = 3 # as 3=1+2\n", r"=x \= 2 ~x \= 3"])
def test_equals_sign_inside_choice_is_not_answer_marker(tmp_path, answers):
    question = import_question(tmp_path, f"Solve it. {{{answers}}}")
    assert sorted(question.options) == ["x = 2", "x = 3"]
    assert question.answer == "x = 2"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\: \# \= \{ \} \~ \\ \d {T}", r": # = { } ~ \ \d"),
        (r"One\ntwo {T}", "One\ntwo"),
        ("See http://example.org/a {T}", "See http://example.org/a"),
        ("[0,1] is closed {T}", "[0,1] is closed"),
        ("[html]<p>a &lt; <b>b</b></p>{T}", "a < b"),
        ("[plain]<b>a</b> *b* costs $5 or $x$ {T}", "<b>a</b> *b* costs $5 or $x$"),
        ("[markdown]*a*{T}", "a"),
        ("List<String> is generic {T}", "List<String> is generic"),
        (r"\(a \neq b\) {T}", "a ≠ b"),
        (r"So $$x^\{2\}$$ grows {T}", "So x² grows"),
        ("Ice {=floats ~sinks} on water.", "Ice _____ on water."),
        ("It is {#3}.", "It is _____."),
        ("Q: a\n@id b\n---\n{T}", "Q: a\n@id b\n---"),
    ],
)
def test_stem_renders_as_expected(tmp_path, text, expected):
    assert typeset_text(import_question(tmp_path, text).text) == expected


@pytest.mark.parametrize(
    ("invalid_question", "reason"),
    [
        ("Read this first.", "description"),
        ("Discuss. {}", "essay"),
        ("Open {=a ~b", "braces"),
        (r"Is \frac{1}{2} small? {T}", "braces"),
        (r"Think of \sqrt{2}.", "braces"),
        ("Is {1, 2} a set? {T}", "braces"),
        ("None {~a ~b}", "marked as correct"),
        ("Many {#1,000}", "not a number"),
        ("{=a}", "no question"),
    ],
)
def test_invalid_question_is_reported_and_others_are_imported(tmp_path, invalid_question, reason):
    import_data = import_gift(tmp_path, f"First {{T}}\r\n\r\n{invalid_question}\r\n\r\nLast {{F}}")
    assert [card.question for card in round_trip_cards(tmp_path, import_data)] == ["First", "Last"]
    (warning,) = import_data.warnings
    assert warning.location.startswith("line 3")
    assert reason in warning.reason


def test_txt_file_imports_categories_tags_and_ids(tmp_path):
    text = "$CATEGORY: $course$/top/Heat/Ice\n\n// [id:i1] [tag:cold]\n::T::A {T}\n\n::T::B {F}"
    cards = round_trip_cards(tmp_path, import_text(tmp_path, text, "bank.txt"))
    assert [(card.topic, card.id, card.tags) for card in cards] == [
        ("Heat › Ice", "i1", ("cold",)),
        ("Heat › Ice", None, ()),
    ]


@pytest.mark.parametrize("answers", ["~sweet~=sour~salty", "\n~sweet\n~=sour\n~salty # 1=1\n", "~=sour~~sweet~salty~"])
def test_empty_choice_is_discarded(tmp_path, answers):
    question = import_question(tmp_path, f"A lemon tastes {{{answers}}}.")
    assert (sorted(question.options), question.answer) == (["salty", "sour", "sweet"], "sour")


@pytest.mark.parametrize(
    ("answers", "correct_responses", "incorrect_responses"),
    [
        ("=x=2", ["x=2"], ["x", "2"]),
        ("= x=2#Well done", ["x=2"], ["x", "2"]),
        ("=y=mx+b", ["y=mx+b"], ["y"]),
        ("=pH=7", ["pH=7"], ["7"]),
        ("=two=2", ["two", "2"], ["two=2"]),
        ("=b=B", ["b", "B"], ["c"]),
        ("=red =blue =yel*", ["red", "yellow", "Yel"], ["reddish", "a yellow", "ye"]),
        ("=*fuel*oxygen*", ["both fuel and oxygen"], ["fuel", "oxygen, fuel"]),
        ("=%0%*not* =*yes*", ["oh yes"], ["not yes"]),
        ("=*yes* =%0%*not*", ["not yes"], ["no"]),
        ("=cat =%0%the cat", ["Cat"], ["the cat"]),
        ("=Let's eat, Grandma", ["let’s eat, grandma"], ["Let's eat Grandma"]),
        ("=p->next", ["p->next"], ["next"]),
        ("=2*x", ["2*x"], ["2+x", "2x"]),
        (r"=a\\* =!b", ["a*", "!b"], ["ab", "b"]),
        ("=Lima#####On the coast.", ["Lima"], ["Cusco"]),
        ("#5.", ["5"], ["5.1"]),
        ("#3,142:0,001", ["3.143"], ["3142", "3.144"]),
        ("#=%0%1.5:0#Too coarse =1.41:0.1", ["1.41", "1.49"], ["1.5", "1.52"]),
        ("#=%0%10:5#Out of order =10:1", ["9", "11"], ["12"]),
        ("#=10:0 =10:2", ["8", "12"], ["12.1"]),
        ("#=2 =-2", ["2", "-2"], ["0"]),
    ],
)
def test_typed_answer_accepts_nothing_that_moodle_rejects(tmp_path, answers, correct_responses, incorrect_responses):
    question = import_question(tmp_path, f"Answer it. {{{answers}}}")
    responses = correct_responses + incorrect_responses
    verdicts = [question.grade(response, was_precision_requested=True).verdict for response in responses]
    assert verdicts == ["right"] * len(correct_responses) + ["wrong"] * len(incorrect_responses)


@pytest.mark.parametrize(
    ("answers", "expected_key", "expected_solution"),
    [
        ("=Paris =Lyon ~Rome", "Paris", "Also right: Lyon"),
        ("~%100%Rest ~%50%Ice ~Running", "Rest", "Partly right: Ice"),
        ("~%100%2 ~%100%3 ~4", "- 2\n- 3", ""),
        ("~=as~=like", "- as\n- like", ""),
    ],
)
def test_choices_with_credit_are_kept_and_reported(tmp_path, answers, expected_key, expected_solution):
    import_data = import_gift(tmp_path, f"Pick. {{{answers}}}")
    (card,) = round_trip_cards(tmp_path, import_data)
    assert (card.answer, typeset_text(card.ask().solution)) == (expected_key, expected_solution)
    assert [warning.is_skipped for warning in import_data.warnings] == [False]


def test_choice_that_refers_to_letters_keeps_the_letters(tmp_path):
    question = import_question(tmp_path, "Primes? {~2 ~3 ~4 =Both a and b}")
    assert sorted(question.options) == ["(A) 2", "(B) 3", "(C) 4", "(D) Both a and b"]
    assert "A and B" in import_question(tmp_path, "Antigens of group AB? {=A and B ~Neither}").options


def test_questions_without_blank_lines_are_separated(tmp_path):
    text = (
        "::one:: Ice. {T}\n$CATEGORY: second\n// [tag:hot]\n::two:: Fire. {F} Yes.\n::three::Air {T}\nSea {\n=a\n~b\n}"
    )
    cards = round_trip_cards(tmp_path, import_gift(tmp_path, text))
    assert [(typeset_text(card.question), card.topic, card.tags) for card in cards] == [
        ("Ice.", "", ()),
        ("Fire. _____ Yes.", "second", ("hot",)),
        ("Air", "second", ()),
        ("Sea", "second", ()),
    ]


@pytest.mark.parametrize("text", ["I play {=football} daily.", "I play ____. {=football}", "I play {1:SA:=football}"])
def test_gap_rejects_added_article(tmp_path, text):
    question = import_question(tmp_path, text)
    assert [question.grade(response).verdict for response in ("Football", "the football")] == ["right", "wrong"]


def test_symbol_in_gap_keeps_its_case(tmp_path):
    question = import_question(tmp_path, "It draws 5 {=mW} of power.")
    assert question.grade("MW", was_precision_requested=True).verdict == "wrong"


def test_range_whose_center_is_marked_wrong_is_skipped(tmp_path):
    import_data = import_gift(tmp_path, "Near 5, but not 4 to 6? {#=%0%5:1 =5:3}")
    assert not import_data.drafts_by_deck
    assert "center of its correct range" in join_warning_reasons(import_data, is_skipped=True)


def test_each_question_of_a_skipped_block_is_counted(tmp_path):
    import_data = import_gift(tmp_path, "One {T}\nHalf? {=\\frac{1}{2} ~2}\nThree {\n=a\n}")
    assert [warning.location[:6] for warning in import_data.warnings] == ["line 1", "line 2", "line 3"]


@pytest.mark.parametrize("text", ["I {=am ~is} as you {=are}.", "I {1:MC:=am~is} as you {1:SA:=are}."])
def test_each_of_several_gaps_becomes_card(tmp_path, text):
    cards = round_trip_cards(tmp_path, import_gift(tmp_path, text))
    sides = [(typeset_text(card.question), card.ask().answer) for card in cards]
    assert sides == [("I _____ as you (…).", "am"), ("I (…) as you _____.", "are")]


def test_matching_resolves_entities_and_keeps_hash_signs(tmp_path):
    cards = round_trip_cards(tmp_path, import_gift(tmp_path, "[html]Match {=a &lt; b -> C# =same -> a &amp; b}"))
    assert [(card.question, card.answer) for card in cards] == [("Match\n\na < b", "C#"), ("Match\n\nsame", "a & b")]


def test_ordering_syntax_is_read(tmp_path):
    question = import_question(tmp_path, "Sort.{>3 ALL VERT\none\ntwo\nthree\n####Count.}")
    assert (question.answer, question.solution) == ("1. one\n2. two\n3. three", "Count.")
