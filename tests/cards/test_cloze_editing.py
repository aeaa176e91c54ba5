import pytest

from quizapp.cards.cloze_editing import toggle_deletion
from quizapp.errors import QuizappError


def toggle_marked_range(marked_text):
    """Toggle the range between « and », and return the new text with | at the cursor."""
    start, end = marked_text.index("«"), marked_text.index("»") - 1
    text, offset = toggle_deletion(marked_text.replace("«", "").replace("»", ""), start, end)
    return f"{text[:offset]}|{text[offset:]}"


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("Lima is« in Peru ».", "Lima is [in Peru]| ."),
        ("Pi is 3.14«».", "Pi is [3.14]|."),
        ("नम«»स्ते ji", "[नमस्ते]| ji"),
        (r"$\al«»pha + 1$", r"$[\alpha]| + 1$"),
        ("[a] and [b«»c].", "[a] and bc|."),
        ("{{c3::a::hint}} «b»", "{{c3::a::hint}} {{c4::b}}|"),
        ("{{c3::a«»::hint}} b", "a| b"),
        ("[a] «f»(x) [b]", "{{c1::a}} {{c3::f}}|(x) {{c2::b}}"),
        ("In «[0, 1)»", "In {{c1::[0, 1)}}|"),
    ],
)
def test_toggle_deletion(marked_text, expected):
    assert toggle_marked_range(marked_text) == expected


@pytest.mark.parametrize(
    ("marked_text", "message"), [("a «» b", "Select the text"), ("«a [b»c]", "overlaps"), ("«[{»", "are paired")]
)
def test_invalid_range_is_refused(marked_text, message):
    with pytest.raises(QuizappError, match=message):
        toggle_marked_range(marked_text)
