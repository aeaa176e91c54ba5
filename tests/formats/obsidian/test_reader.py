import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from quizapp.collection.transfer.entries import build_import_entries
from quizapp.formats.models import ConversionError, InputFile
from quizapp.formats.obsidian.detection import is_obsidian_source
from quizapp.formats.obsidian.reader import read_obsidian


def list_drafts(data):
    return [draft for drafts in data.drafts_by_deck.values() for draft in drafts]


@pytest.fixture
def read_note(write_vault):
    """A function that returns the data of a vault whose note has a deck tag and `text`."""
    return lambda text, files=None, **options: read_obsidian(
        InputFile(write_vault({"Note.md": f"#flashcards\n\n{text}", **(files or {})}, **options))
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Prose\n- a :: b ^block-1\nMore prose", [("a", "b")]),
        ("q\n?\n> | a |\n|---|\n| b |", [("q", "> | a |\n> |---|\n> | b |")]),
        ("**q::a**\n\n**r** **s\n?\nb** `**`", [("q", "a"), ("**r** s", "b `**`")]),
        ("q\n?\n- a\n-", [("q", "- a\n-")]),
        ("- [ ] task::done", [("task", "done")]),
        ("`std::vector` or $a::b$?::It\nOnly `a::b`", [("`std::vector` or $a::b$?", "It")]),
        ("One\ntwo\n?\nThree::four\n- five\n\nProse", [("One\\\ntwo", "Three::four\n- five")]),
        ("Code?\n?\n```\na::b\n\n?\n```\nEnd", [("Code?", "```\na::b\n\n?\n```\nEnd")]),
        ("Sum\n?\n$$\n\\[ a \\\\\nb\n$$\n\\[1\\]", [("Sum", "$$\n\\[ a \\\\\nb\n$$\n&#91;1&#93;")]),
        ("<!--\nhidden::card\n-->\nq %%private%%::==a==", [("q", "**a**")]),
        ("q\n?\na\n<!--SR:!2027-02-01,3,250-->\nr::b", [("q", "a"), ("r", "b")]),
        ("q::a\n> [!sr|card-metadata] \n>  <!--SR:!2027-02-01,3,250-->", [("q", "a")]),
        ("[[Peru#Capital]] or [[Chile|it]]::[Lima](Lima.md)", [("Peru > Capital or it", "Lima")]),
        ("q::[site](https://example.org/a==b==c)", [("q", "[site](<https://example.org/a==b==c>)")]),
        ('q\n?\n> [!note]- Title\n> <font color="red"><b>a</b></font>', [("q", "> Title\\\n> **a**")]),
        ("A ==b== and ==c;;hint==.", [("A {{c1::b}} and {{c2::c::hint}}.", "")]),
        ("==2;;a== ==1;;b== ==2;;c==", [("{{c2::a}} {{c1::b}} {{c2::c}}", "")]),
        ("In ==2024;;year==", [("In {{c1::2024::year}}", "")]),
        ("==[[a|b]]== if `x == 1 == y`", [("{{c1::b}} if `x == 1 == y`", "")]),
        (r"==a== $\cloze{\frac{1}{2}}{h}$", [(r"{{c2::a}} ${{c1::\frac{1}{2}::h}}$", "")]),
        ("==ah;;x== ==sa;;y==", [("[…] y", "x y"), ("… […]", "… y")]),
        ("Use ==`a::b`==", [("Use […]", "Use `a::b`")]),
        ("Prose with `a == b == c`\n\n?\n\nq::a", [("q", "a")]),
    ],
)
def test_card_syntax(read_note, text, expected):
    data = read_note(text)
    assert [(draft.question, draft.answer) for draft in list_drafts(data)] == expected
    assert not data.warnings


@pytest.mark.parametrize(
    ("front", "expected_question", "expected_answer"),
    [
        ("Capital? <details><summary>Hint</summary>Lima</details>", "Capital?", "a\n\nHint\\\nLima"),
        ("Capital?\n> [!tip]- Hint\n> Lima", "Capital?\n> Hint", "a\n\n> Lima"),
        ("Capital?\n> [!tip]+ Hint\n> Coast", "Capital?\n> Hint\\\n> Coast", "a"),
        ("Capital? <details open>Coast</details>", "Capital? Coast", "a"),
    ],
)
def test_collapsed_text_moves_from_front_to_back(read_note, front, expected_question, expected_answer):
    data = read_note(f"{front}\n?\na")
    assert [(draft.question, draft.answer) for draft in list_drafts(data)] == [(expected_question, expected_answer)]
    assert len(data.warnings) == (expected_answer != "a")


def test_settings_file_changes_the_syntax(read_note):
    text = "a;;b\n\nc::d\n\ne\n?\nf\n\ng\n+++\n{{h}} ==i==\n+++\n"
    data = read_note(text, singleLineCardSeparator=";;", multilineCardEndMarker="+++", clozePatterns=["{{answer}}"])
    assert [(draft.question, draft.answer) for draft in list_drafts(data)] == [
        ("a", "b"),
        ("e", "f\n\ng"),
        ("{{c1::h}} **i**", ""),
    ]
    [draft] = list_drafts(
        read_note("**a** ==b==^[h][^1]", convertBoldTextToClozes=True, convertHighlightsToClozes=False)
    )
    assert draft.question == "{{c1::a}} **b**^[h][^1]"
    [draft] = list_drafts(read_note("==b==^[h][^2]", clozePatterns=[r"==answer==[^\[hint\]][\[^123\]]"]))
    assert draft.question == "{{c2::b::h}}"
    with pytest.raises(ConversionError, match=r"data\.json.*flashcardTags"):
        read_note("a::b", flashcardTags=5)


def test_decks_follow_the_nearest_tag(write_vault):
    files = {
        "a.md": "---\ntitle: {{x}}: y\ntags:\n  - flashcards/a\n  - exam\n---\n1::x\n\n#flashcards/b\n2::x\n"
        "#flashcards/c 3::x\n4::x",
        "untagged.md": "5::x `#flashcards` #flashcardsx",
        "studied.md": "6::x <!--SR:!2027-02-01,3,250-->",
        ".trash/old.md": "#flashcards\n7::x",
    }
    data = read_obsidian(InputFile(write_vault(files)))
    assert {name: [draft.question for draft in drafts] for name, drafts in data.drafts_by_deck.items()} == {
        "flashcards::a": ["1"],
        "flashcards::b": ["2", "4"],
        "flashcards::c": ["3"],
        "": ["6"],
    }
    assert list_drafts(data)[0].tags == ["exam"]


def test_directories_as_decks_and_ignored_notes(write_vault):
    files = {"Bio/Cell/a.md": "1::x", "Templates/b.md": "2::x", "c.md": "3::x"}
    root = write_vault(files, convertFoldersToDecks=True, noteFoldersToIgnore=["Templates"])
    data = read_obsidian(InputFile(root))
    assert (list(data.drafts_by_deck), [warning.location for warning in data.warnings]) == (
        ["Bio::Cell"],
        ["Templates/b.md"],
    )
    assert list(read_obsidian(InputFile(root / "Bio/Cell/a.md")).drafts_by_deck) == ["Bio::Cell"]


def test_context_is_the_topic_without_the_answer_and_disambiguates_questions(read_note):
    data = read_note("# Peru\n## Lima\nCapital::Lima\nMotto::a\n# Chile\nMotto::b\n## Q1\n?\nc\n\n## Q2\n?\nd")
    assert [(draft.question, draft.topic) for draft in list_drafts(data)] == [
        ("Capital", "Note › Peru"),
        ("*Note › Peru › Lima*\n\nMotto", "Note › Peru › Lima"),
        ("*Note › Chile*\n\nMotto", "Note › Chile"),
        ("## Q1", "Note › Chile"),
        ("## Q2", "Note › Chile"),
    ]


def test_embeds_resolve_inside_the_vault(read_note):
    files = {
        "img/Map 1.png": b"first",
        "old/deep/Map 1.png": b"second",
        "Source.md": "---\na: b\n---\n# One\nFirst ![[Map 1.png]]\n\nBlock ^id\n# Two\nSecond",
        "Loop.md": "![[Loop]]" * 30,
    }
    text = "![[map 1.png|300]]::![Lima](old/deep/Map%201.png)\nq::![[Source#One]]\nr::![[Source#^id]]\ns::t ![[Loop]]"
    data = read_note(text, files)
    images, section, block, _ = list_drafts(data)
    assert images.question == "![](media/Map%201.png)"
    assert [load() for load in data.media_loaders.values()] == [b"first", b"second"]
    assert (section.answer, block.answer) == ("# One\nFirst ![](media/Map%201.png)\n\nBlock", "Block")
    assert [warning.location for warning in data.warnings] == ["Note.md, line 6"]


def test_nothing_outside_the_vault_is_read(read_note, write_vault, tmp_path):
    (tmp_path / "secret.png").write_bytes(b"secret")
    (tmp_path / "secret.md").write_text("#flashcards\nsecret::secret")
    root = write_vault({"Note.md": ""})
    (root / "link.png").symlink_to(tmp_path / "secret.png")
    (root / "link.md").symlink_to(tmp_path / "secret.md")
    targets = ["../secret.png", tmp_path / "secret.png", "link.png", "../secret", "link"]
    data = read_note("".join(f"q::![[{target}]]\n" for target in targets))
    assert (data.drafts_by_deck, data.media_loaders, len(data.warnings)) == ({}, {}, 6)


def test_every_loss_is_listed_with_its_line(read_note):
    text = (
        "```\n\n```\nq::\nr::a <!--SR:!soon,1,2-->\n\n<!--SR:!2027-02-01,3,250-->\ns::a ![](https://example.org/a.png)"
    )
    data = read_note(f"{text}\n\n{'==a== ' * 101}", {"Latin.md": "#flashcards\né::e".encode("latin-1")})
    assert {(warning.location, warning.is_skipped) for warning in data.warnings} == {
        ("Latin.md", True),
        ("Note.md, line 6", True),
        ("Note.md, line 7", False),
        ("Note.md, line 9", True),
        ("Note.md, line 10", False),
        ("Note.md, line 12", True),
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#flashcards/a\nq::a", True),
        ("---\ntags: [flashcards]\n---\n==a==", True),
        ("#flashcards\nQ: q\n?\nA: a", True),
        ("---\ntags: [flashcards]\n---\nQ: What is std::vector?\nA: A container", False),
        ("My flashcards use a::b", False),
    ],
)
def test_detection(write_vault, text, expected):
    root = write_vault({"sub/a.md": text})
    assert is_obsidian_source(root) == is_obsidian_source(root / "sub/a.md") == expected


TOKENS = [
    *(
        "::",
        ":::",
        "\n?\n",
        "\n??\n",
        "==",
        "==w==",
        ";;",
        "1",
        "ah",
        "\n",
        "\n\n",
        " ",
        "w",
        "`",
        "\n```\n",
        "$",
        "$$",
    ),
    *("\\cloze{", "{", "}", "\\", "![[", "[[", "]]", "Note", "#", "^", "|", "[", "](", ")", "%%", "<!--", "-->", "> "),
    *("<!--SR:!2027-02-01,3,250", "!fsrs,", ",", "\n# ", "\nQ: ", "\n@id ", "---\n", "<ul><li>", "</ul>", "\U000f0001"),
    *("\ufde4", "\0", "\r", "{{c1::", "https:"),
]


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(TOKENS) | st.text(max_size=2), min_size=5, max_size=40).map("".join))
def test_any_note_gives_cards_or_warnings(read_note, text):
    data = read_note(text)
    entries = build_import_entries(data.drafts_by_deck.items(), data.warnings)
    assert entries or data.warnings
    assert not any(character in entry.block_text for entry in entries for character in "\ufde4\ufde7\U000f0000")
