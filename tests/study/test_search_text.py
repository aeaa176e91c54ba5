import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quizapp.study.search_text import TextIndex, normalize_search_text

MULTIBYTE_ALPHABET = "abя日 😀"  # includes characters of 1, 2, 3 and 4 UTF-8 bytes


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accents_are_removed(form):
    expected_by_text = {
        "Crème Brûlée": "creme brulee",
        "Łódź København": "lodz kobenhavn",
        "Đường Việt": "duong viet",
        "nǚ'ér": "nu'er",
        "IŞIK ışık": "isik isik",
        "Ἀθῆναι ΐ": "αθηναι ι",
        "молоко́ Ёж": "молоко еж",
        "שָׁלוֹם": "שלום",
        "كَتَبَ": "كتب",
    }
    actual = {text: normalize_search_text(unicodedata.normalize(form, text)) for text in expected_by_text}
    assert actual == expected_by_text


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_marks_that_make_other_letters_are_kept(form):
    for text in ("かぎ", "パン", "ばば", "किताब", "कुल", "ज़रा", "ไม้", "கல்", "мой", "їжак", "ѓ", "한국", "a≠b", "∉", "أ"):
        assert normalize_search_text(unicodedata.normalize(form, text)) == unicodedata.normalize("NFC", text)


@given(
    st.lists(st.text(MULTIBYTE_ALPHABET, max_size=40), max_size=8), st.text(MULTIBYTE_ALPHABET, min_size=1, max_size=30)
)
def test_text_index_matches_python_substring_search(texts, substring):
    texts = [*texts, substring, f"{'a' * 15}{substring}", substring[:-1], substring[1:]]
    expected_matches = [substring in normalize_search_text(text) for text in texts]
    assert TextIndex(texts).match_substring(substring).tolist() == expected_matches


@pytest.mark.parametrize(
    "substring", ["7", "99 ", "d 123", "word 12 word", "9 word 9" * 30], ids=lambda text: text[:20]
)
def test_text_index_matches_across_chunks(substring):
    texts = [f"word {number} " * (number % 7) for number in range(20_000)]
    expected_matches = [substring in normalize_search_text(text) for text in texts]
    assert TextIndex(texts).match_substring(substring).tolist() == expected_matches
