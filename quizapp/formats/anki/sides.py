"""Comparison of the two sides of a converted card: what the back repeats, and what the front would give away."""

import re
from collections import Counter
from urllib.parse import unquote

from quizapp.formats.anki.cloze import CLOZE_OPEN
lazy from quizapp.cards.grading.text_matching import strip_diacritics

_WORD_PATTERN = re.compile(r"[^\W_]+")
_LINK_TARGET_PATTERN = re.compile(r"\]\(https?://[^()\s]*+\)")
_URL_BOILERPLATE_PATTERN = re.compile(r"^https?://(?:www\.)?|\.[a-z]{2,4}(?=[/?#]|$)")  # with domain and file suffixes
_MIN_SUBSTRING_LENGTH = 4  # a shorter word occurs within unrelated text by chance
# Fenced code and blocks with a marker are indivisible. Other paragraphs divide at their hard line breaks.
_UNIT_PATTERN = re.compile(
    r"(?P<unit>(?P<fence>```+)\n.*?\n(?P=fence)$|(?:[-|>]|\d+\.) .*?(?=\n\n(?! )|\Z)|.+?(?=\\\n|\n\n|\Z))"
    r"(?P<separator>\\\n|\n\n|\Z)",
    re.DOTALL | re.MULTILINE,
)


def find_words(text: str) -> list[str]:
    """Return the case-folded words of `text`, which may be Markdown, without those of its link addresses."""
    return _WORD_PATTERN.findall(_LINK_TARGET_PATTERN.sub("", text).casefold())


def find_revealing_urls(urls: list[str], question: str, answer: str) -> list[str]:
    """Return the distinct `urls` that contain a word of `answer` which `question` does not already show."""
    secret_words = _find_plain_words(answer) - _find_plain_words(question)

    def is_revealing(url: str) -> bool:
        address = strip_diacritics(unquote(_URL_BOILERPLATE_PATTERN.sub("", url.lower()))).casefold()
        return not secret_words.isdisjoint(find_words(address)) or any(
            word in address for word in secret_words if len(word) >= _MIN_SUBSTRING_LENGTH or not word.isascii()
        )

    return list(filter(is_revealing, dict.fromkeys(urls)))


def contains_lines(markdown: str, part: str) -> bool:
    """Return whether each line of `part` is also a line of `markdown`."""
    lines = {line.removesuffix("\\") for line in markdown.splitlines()}
    return all(line.removesuffix("\\") in lines for line in part.splitlines() if line)


def remove_leading_question(answer: str, question: str) -> str:
    """Return `answer` without `question`, if it starts with those lines and continues."""
    for line_break in ("\n\n", "\\\n"):
        if answer.startswith(question + line_break):
            return answer.removeprefix(question + line_break)
    return answer


def remove_common_heading(answer: str, question: str, allowed_words: set[str]) -> str:
    """Return `answer` without the first lines that it shares with `question`, while they have only `allowed_words`."""
    if not allowed_words:
        return answer
    position = 0
    for line, question_line in zip(_UNIT_PATTERN.finditer(answer), _UNIT_PATTERN.finditer(question), strict=False):
        is_shared = line["unit"] == question_line["unit"] and allowed_words.issuperset(find_words(line["unit"]))
        if not (is_shared and line["separator"]):
            break
        position = line.end()
    return answer[position:]


def remove_repeated_lines(answer: str, question: str) -> str:
    """Return the back of a cloze card without the lines of its `question`, which stays on screen when it is revealed.

    Both texts have masked deletions. A back that lacks or alters a line with a deletion is kept whole.
    """
    question_counts = Counter(match["unit"] for match in _UNIT_PATTERN.finditer(question))
    matches, segments = list(_UNIT_PATTERN.finditer(answer)), list[str]()
    answer_counts = Counter(match["unit"] for match in matches)
    # Some templates hold a second copy of the text, for scripts or for editing.
    copy_count = min((answer_counts[unit] // n for unit, n in question_counts.items() if CLOZE_OPEN in unit), default=0)
    if not copy_count:
        return answer
    question_counts = Counter({unit: count * copy_count for unit, count in question_counts.items()})
    for match in matches:
        if question_counts[match["unit"]]:
            question_counts[match["unit"]] -= 1
            if segments and match["separator"] == "\n\n":
                segments[-1] = "\n\n"
        else:
            segments += [match["unit"], match["separator"]]
    return "".join(segments[:-1])


def _find_plain_words(text: str) -> set[str]:
    return set(map(strip_diacritics, find_words(text)))
