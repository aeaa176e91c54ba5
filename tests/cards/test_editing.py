import pytest

from quizapp.cards.deck import parse_deck
from quizapp.cards.editing import DeckEditError, DeckText, add_block_tags, list_block_tags, remove_block_tags


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ("Q: a\nA: b", "Q: a\n@tags x y\nA: b"),
        ("Q: a\n\nA: b", "Q: a\n@tags x y\n\nA: b"),
        ("Q: a\n@tags old\nA: b", "Q: a\n@tags old x y\nA: b"),
        ("Q: a\n@tags: old, new\nA: b", "Q: a\n@tags: old, new x y\nA: b"),
        ("Q: a\n- [x] b\n- [ ] c", "Q: a\n@tags x y\n- [x] b\n- [ ] c"),
        ("C: [a]\n\n<!-- next -->", "C: [a]\n@tags x y\n\n<!-- next -->"),
        ("Q: ```\n@tags code\n```\nA: b", "Q: ```\n@tags code\n```\n@tags x y\nA: b"),
        ("Q: a\nA: b\n@tags text", "Q: a\n@tags x y\nA: b\n@tags text"),
        ("T: a\nD: b", "T: a\nD: b\n@tags x y"),
        ("**Q:** a\n**A:** b", "**Q:** a\n@tags x y\n**A:** b"),
    ],
)
def test_tags_are_added_and_removed_without_other_changes(block, expected):
    assert add_block_tags(block, ["x", "y"]) == expected
    old_card, new_card = (parse_deck(text, "").cards[0] for text in (block, expected))
    assert (new_card.question, new_card.answer) == (old_card.question, old_card.answer)
    assert new_card.tags == (*old_card.tags, "x", "y")
    assert remove_block_tags(expected, {"x", "y"}) == block


@pytest.mark.parametrize(
    ("tags", "expected"), [("X b", "b"), ("a x b", "a b"), ("x, b", "b"), ("a, x, b", "a, b"), ("x::y ax", "x::y ax")]
)
def test_one_tag_is_removed_from_a_list(tags, expected):
    assert remove_block_tags(f"Q: q\n@tags {tags}\nA: a", {"x"}) == f"Q: q\n@tags {expected}\nA: a"


def test_replacement_keeps_the_spacing_and_line_ending_of_every_other_line():
    deck = DeckText("# T \r\n\r\nQ: a\t\r\nA: b \n\n\nQ: c \rA: d")
    deck.replace_block(1, "Q: c\n@reverse\nA: d")
    assert deck.render().text == "# T \r\n\r\nQ: a\t\r\nA: b \n\n\nQ: c \r@reverse\r\nA: d"


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (0, "Q: b\nA: 2\n<!-- about c -->\nQ: c\nA: 3\n\nQ: d\nA: 4\n"),
        (1, "Q: a\nA: 1\n\n<!-- about c -->\nQ: c\nA: 3\n\nQ: d\nA: 4\n"),
        (2, "Q: a\nA: 1\n\nQ: b\nA: 2\n<!-- about c -->\n\nQ: d\nA: 4\n"),
        (3, "Q: a\nA: 1\n\nQ: b\nA: 2\n<!-- about c -->\nQ: c\nA: 3\n"),
    ],
)
def test_removal_keeps_the_comments_below_a_card(index, expected):
    deck = DeckText("Q: a\nA: 1\n\nQ: b\nA: 2\n<!-- about c -->\nQ: c\nA: 3\n\nQ: d\nA: 4\n")
    deck.remove_block(index)
    assert deck.render().text == expected


def test_appended_block_gets_a_heading_only_if_the_last_one_differs():
    deck = DeckText("## One\nQ: a\nA: 1\n\n## Two\nNotes.")
    deck.append_block("Q: b\nA: 2", "Two")
    deck.append_block("Q: c\nA: 3", "One")
    assert deck.render().text == "## One\nQ: a\nA: 1\n\n## Two\nNotes.\n\nQ: b\nA: 2\n\n## One\n\nQ: c\nA: 3\n"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("", '---\nname = "N: \\"1\\""\n---\n\n'),
        ('---\n# c \nname  =  "old" # d\nx = 1\n---\n', '---\n# c \nname  =  "N: \\"1\\"" # d\nx = 1\n---\n'),
        ("\n---\r\nx = 1\n---\n", '\n---\r\nx = 1\nname = "N: \\"1\\""\n---\n'),
        ("---\nname: old # d\nx: 1\n---\n", '---\nname: "N: \\"1\\"" # d\nx: 1\n---\n'),
        ("---\nname: >\n  old\nx: 1\n---\n", '---\nname: "N: \\"1\\""\nx: 1\n---\n'),
        ("---\nname:\nx: 1\n---\n", '---\nname: "N: \\"1\\""\nx: 1\n---\n'),
        ("---\n  x: 1\n...\n---\n", '---\n  x: 1\n  name: "N: \\"1\\""\n...\n---\n'),
        ("---\ntags:\n  - a\n---\n", '---\ntags:\n  - a\nname: "N: \\"1\\""\n---\n'),
    ],
)
def test_setting_is_written_in_the_language_of_the_front_matter(header, expected):
    deck = DeckText(f"{header}Q: a\nA: b\n")
    deck.set_setting("name", 'N: "1"')
    assert deck.render().text == f"{expected}Q: a\nA: b\n"


def test_edit_that_changes_other_cards_is_refused():
    deck = DeckText("Q: a\nA: b\n\n<!-- unclosed\n")
    deck.append_block("Q: c --> d\nA: e")
    with pytest.raises(DeckEditError):
        deck.render()


@pytest.mark.parametrize("line", ["@tags x <!-- x -->", "@tags x<!-- x -->", "@tags a, x <!-- x -->", "@tags:x"])
def test_comment_on_a_tags_line_is_no_tag(line):
    block = f"Q: q\n{line}\nA: a"
    new_block = remove_block_tags(block, {"x"})
    assert list_block_tags(block) == list(parse_deck(block, "").cards[0].tags)
    assert "x" not in parse_deck(new_block, "").cards[0].tags
    assert ("<!-- x -->" in new_block) == ("<!--" in line)


@pytest.mark.parametrize(
    ("indices", "expected_body"),
    [
        ([0], "C: [b]\n\n---\n\nC: [c]\n"),
        ([1], "C: [a]\n\n---\n\nC: [c]\n"),
        ([2], "C: [a]\n\n---\n\nC: [b]\n"),
        ([1, 2], "C: [a]\n"),
        ([0, 1, 2], ""),
    ],
)
@pytest.mark.parametrize("header", ["", '---\nname = "n"\n---\n\n'])
def test_removal_takes_one_separator_along(header, indices, expected_body):
    deck = DeckText(f"{header}C: [a]\n\n---\n\nC: [b]\n\n---\n\nC: [c]\n")
    for index in indices:
        deck.remove_block(index)
    assert deck.render().text.rstrip() == (header + expected_body).rstrip()


def test_removal_that_turns_notes_into_front_matter_is_refused():
    deck = DeckText("Q: a\nA: b\n---\n---\ndraft: true\n---\nQ: c\nA: d\n")
    deck.remove_block(0)
    with pytest.raises(DeckEditError, match="front matter"):
        deck.render()


def test_tags_continue_on_indented_lines():
    block = "Q: q\n@tags a\n  b c\nA: a"
    assert list_block_tags(block) == ["a", "b", "c"]
    assert parse_deck(remove_block_tags(block, {"a", "c"}), "").cards[0].tags == ("b",)
    assert remove_block_tags(block, {"a", "b", "c"}) == "Q: q\nA: a"
