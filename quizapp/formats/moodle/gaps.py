"""Presentation of the gaps of a Moodle cloze question as cards, or as the parts of one problem."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from quizapp.cards.parsing.syntax import RegionKind, RegionMap
from quizapp.cards.writer import CardDraft, serialize_draft
from quizapp.formats.html.markdown_builder import join_paragraphs
from quizapp.formats.moodle.cloze import GAP_MARKER_PATTERN
from quizapp.formats.moodle.model import InvalidQuestionError
from quizapp.formats.moodle.text import TextConverter
lazy from quizapp.cards.problems.parts import MAX_PART_COUNT

MISSING_WORD_PLACEHOLDER = "_____"

_OTHER_GAP_PLACEHOLDER = "(…)"
_MIN_LENGTH_WITH_EXCERPT = 400  # in a longer text, a gap is hard to find
_MAX_EXCERPT_LENGTH = 300
_EXCERPT_BOUNDARY_PATTERN = re.compile(r"\\?\n|(?<=\w\w[.?!]) ")  # a line break, or the end of a sentence


def combine_gap_drafts(
    base: CardDraft, gap_drafts: Sequence[CardDraft | InvalidQuestionError], converter: TextConverter
) -> Sequence[CardDraft | InvalidQuestionError]:
    """Return one problem in parts if every gap is a number, and otherwise `gap_drafts` with their texts.

    The question of `base` has the gap markers, and each of `gap_drafts` has the answer of one gap.
    """
    text = _GapText(base.question)
    parts = [draft for draft in gap_drafts if isinstance(draft, CardDraft) and draft.numeric_answer]
    if 1 < len(parts) == len(gap_drafts) <= MAX_PART_COUNT:
        labels = {index: f"__{index + 1}__" for index in range(len(parts))}
        directives, notes = [], []
        for index, part in enumerate(parts):
            prompt = join_paragraphs(f"Fill in gap {index + 1}.", text.format_excerpt(index, labels))
            directives.append("@part" + serialize_draft(replace(part, question=prompt, answer="")).removeprefix("Q:"))
            notes.append(part.answer and f"**Gap {index + 1}**\n\n{part.answer}")
        solution, raw_directives = join_paragraphs(base.answer, *notes), "".join(directives).rstrip()
        return [replace(base, question=text.fill_gaps(labels), answer=solution, raw_directives=raw_directives)]
    if len(gap_drafts) > 1:
        converter.add_warning("A question with several gaps became one card for each gap.")
    for index, draft in enumerate(gap_drafts):
        if isinstance(draft, CardDraft):
            labels = {index: MISSING_WORD_PLACEHOLDER}
            excerpt = text.format_excerpt(index, labels) if len(gap_drafts) > 1 else ""
            draft.question, draft.hints = join_paragraphs(text.fill_gaps(labels), excerpt), base.hints
            draft.answer = join_paragraphs(base.answer, draft.answer)
    return gap_drafts


class _GapText:
    """Markdown with gap markers. A `labels` argument has the plain text to show for each gap index."""

    def __init__(self, markdown: str) -> None:
        self._markdown, self._region_map = markdown, RegionMap(markdown)
        self._offsets_by_index = {int(marker[1]): marker.start() for marker in GAP_MARKER_PATTERN.finditer(markdown)}

    def fill_gaps(self, labels: Mapping[int, str], start: int = 0, end: int | None = None) -> str:
        """Return the text from the offset `start` to `end`, with `labels` in place of the markers."""

        def format_gap(marker: re.Match[str]) -> str:
            label = labels.get(int(marker[1]), _OTHER_GAP_PLACEHOLDER)
            if (region_kind := self._region_map.get_kind_at(start + marker.start())) is RegionKind.CODE:
                return label
            label = label.replace("_", r"\_")
            return rf"\text{{{label}}}" if region_kind is RegionKind.MATH else label

        return GAP_MARKER_PATTERN.sub(format_gap, self._markdown[start:end])

    def format_excerpt(self, index: int, labels: Mapping[int, str]) -> str:
        """Return the sentence of the gap at `index` as a quotation, or "" if it is not needed or cannot stand alone."""
        markdown, offset = self._markdown, self._offsets_by_index[index]
        if len(markdown) < _MIN_LENGTH_WITH_EXCERPT:
            return ""
        window = max(0, offset - _MAX_EXCERPT_LENGTH), offset + _MAX_EXCERPT_LENGTH
        boundaries = list(_EXCERPT_BOUNDARY_PATTERN.finditer(markdown, *window))
        start = max((match.end() for match in boundaries if match.end() <= offset), default=0)
        end = min((match.start() for match in boundaries if match.start() > offset), default=len(markdown))
        sentence = markdown[start:end]
        cuts_markup = sentence.startswith("|") or len(re.findall(r"(?<![\\*])\*+", sentence)) % 2
        cuts_region = any(self._region_map.get_kind_at(edge) is not RegionKind.TEXT for edge in (start - 1, end))
        has_context = re.search(r"\w", GAP_MARKER_PATTERN.sub("", sentence))
        if len(sentence) > _MAX_EXCERPT_LENGTH or cuts_markup or cuts_region or "![" in sentence or not has_context:
            return ""
        return f"> {self.fill_gaps(labels, start, end).strip()}"
