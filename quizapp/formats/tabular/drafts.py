"""Conversion of one table row to a card draft."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from operator import itemgetter

from quizapp.cards.diagnostics import quote_excerpt
from quizapp.cards.parsing.escaping import escape_markdown
from quizapp.cards.writer import CardDraft, ChoiceDraft
from quizapp.formats.models import ImportData
from quizapp.formats.reading import ColumnRole
from quizapp.formats.tabular.columns import MARKDOWN_CLOZE_ROW_FORMAT, MARKDOWN_ROW_FORMAT, ColumnMapping
from quizapp.formats.tabular.formula_escaping import unescape_formula
from quizapp.formats.tabular.header import HORIZONTAL_RULE_PATTERN
from quizapp.formats.tabular.table import TableRow, get_cell, get_nonempty_cells

_ROLES = tuple(map(ColumnRole, ("question", "answer", "tags", "deck", "topic", "hint", "format", "id", "instructions")))
_FORMULA_ERRORS = frozenset({"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!"})
_OPTION_LABELS_PATTERN = re.compile(r"(?:option |choice )?([a-h1-8](?:\s*[,;]\s*[a-h1-8])*)[.)]?", re.IGNORECASE)
_ESCAPED_CLOZE_PATTERN = re.compile(r"\\{\\{c([1-9]\d{0,2}):\\:(.+?)\\}\\}", re.DOTALL)
_WHOLE_ANSWER_DIRECTIVE_PATTERN = re.compile(r"^@(?:type|reverse)\b", re.MULTILINE)
_OMITTED_EXTRAS_WARNING = "Its extra columns were left out, because @type or @reverse uses its whole answer."


class RowConverter:
    """Builds the draft of each row of a table that has `header` and `columns`."""

    def __init__(self, header: TableRow, columns: ColumnMapping) -> None:
        self._columns = columns
        self.has_cloze_drafts = False
        # A role without a column reads index -1, which is always a padding cell.
        self._get_role_cells = itemgetter(*map(columns.get_index, _ROLES))
        self._padding = [""] * (max(columns.roles_by_index) + 2)
        self._side_headings = get_nonempty_cells(list(self._get_role_cells(header + self._padding)[:2]))
        self._suspect_values = _FORMULA_ERRORS | {"", *self._side_headings[1:]}
        side_indices = columns.get_index(ColumnRole.QUESTION), columns.get_index(ColumnRole.ANSWER)
        self._side_index_pairs = {side_indices, *columns.leftmost_side_indices}
        self._choice_indices = columns.get_indices(ColumnRole.CHOICE)
        self._has_letter_labels = not re.search(r"\d", "".join(get_cell(header, i) for i in self._choice_indices))
        self._labels_by_extra_index = {
            index: _format_label(get_cell(header, index)) for index in columns.get_indices(ColumnRole.EXTRA)
        }

    def add_draft(self, row: TableRow, import_data: ImportData) -> CardDraft | str:
        """Add the draft of `row` to `import_data`, and return it. If `row` is skipped, return any reason to report."""
        row = row + self._padding
        question, answer, tags, deck_name, topic, hint, row_format, _, _ = cells = self._get_role_cells(row)
        extras = self._labels_by_extra_index and self._format_extras(row)
        if row_format and row_format.startswith(MARKDOWN_ROW_FORMAT):
            return _add_exported_draft(cells, extras or "", import_data)
        question, answer = question.strip(), answer.strip()
        if answer in self._suspect_values or question in self._suspect_values or answer[-1] in "-=:":
            # In "kanji, kana, meaning", a row without kana still has a back.
            has_answer = bool(answer or (extras and self._columns.is_answer_positional) or "{{c" in question)
            if (reason := self._find_skip_reason(question, answer, has_answer=has_answer)) is not None:
                return reason if get_nonempty_cells(row) else ""
        draft = CardDraft(escape_markdown(question), escape_markdown(answer), None, _parse_tags(tags), topic.strip())
        if "{{c" in question:
            draft.question, deletion_count = _ESCAPED_CLOZE_PATTERN.subn(_restore_cloze_deletion, draft.question)
            draft.is_cloze = deletion_count > 0
            self.has_cloze_drafts |= draft.is_cloze
        if hint:
            draft.hints = list(map(escape_markdown, get_nonempty_cells([hint])))
        if self._choice_indices and any(options := [row[index].strip() for index in self._choice_indices]):
            draft.answer, draft.choices = "", _build_choices(options, answer, has_letter_labels=self._has_letter_labels)
            if not draft.choices:
                return "Its answer does not identify one of its options. --answer imports plain cards."
        if extras:  # a choice card shows them as its solution
            draft.answer = f"{draft.answer}\n\n{extras}" if draft.answer else extras
        import_data.add_draft(draft, deck_name.strip())
        return draft

    def generate_equivalent_drafts(
        self, draft: CardDraft, row: TableRow, unformatted_row: TableRow
    ) -> Iterator[tuple[CardDraft, CardDraft]]:
        """Yield each two-column card that `row` or `unformatted_row` can be read as, paired with their `draft`."""
        for question_index, answer_index in self._side_index_pairs:
            questions = {get_cell(row, question_index), get_cell(unformatted_row, question_index)}
            answers = {""} if draft.choices else {get_cell(row, answer_index), get_cell(unformatted_row, answer_index)}
            for question, answer in product(questions, answers):
                # `dataclasses.replace` takes five times as long.
                equivalent = CardDraft(escape_markdown(question), escape_markdown(answer), draft.id, draft.tags)
                equivalent.choices, equivalent.hints = draft.choices, draft.hints
                equivalent.raw_directives = draft.raw_directives
                yield equivalent, draft

    def _format_extras(self, row: TableRow) -> str:
        """Return the Markdown for the extra columns of `row`: one line each, under its heading."""
        labels = self._labels_by_extra_index.items()
        return "\\\n".join([label + escape_markdown(text) for index, label in labels if (text := row[index].strip())])

    def _find_skip_reason(self, question: str, answer: str, *, has_answer: bool) -> str | None:
        """Return why `question` and `answer` are not a card, "" to skip them silently, or None if they are valid."""
        if not (question and has_answer):
            return f"It has no {'answer' if question else 'question'}."
        if question in _FORMULA_ERRORS or answer in _FORMULA_ERRORS:
            return "It contains a formula error instead of a value."
        if [question, answer] == self._side_headings:
            return "It repeats the header row."
        return "" if all(map(HORIZONTAL_RULE_PATTERN.fullmatch, (question, answer))) else None


def _restore_cloze_deletion(match: re.Match[str]) -> str:
    """Undo the escaping of the delimiters of a deletion, which as plain text would put its answer on the front."""
    return "{{c" + match[1] + "::" + match[2].replace(":\\:", "::") + "}}"


def _format_label(heading: str) -> str:
    """Return the Markdown that precedes a value of the column with `heading`."""
    text = " ".join(heading.split()).removesuffix(":").rstrip()
    return text and f"**{escape_markdown(text)}{'' if text.endswith('?') else ':'}** "


def _add_exported_draft(cells: tuple[str, ...], extras: str, import_data: ImportData) -> CardDraft:
    """Add and return the draft of `cells`, which hold deck source in the order of `_ROLES`, and of `extras`."""
    question, answer, tags, deck_name, topic, hint, row_format, card_id, directives = map(unescape_formula, cells)
    if extras and _WHOLE_ANSWER_DIRECTIVE_PATTERN.search(directives) and row_format != MARKDOWN_CLOZE_ROW_FORMAT:
        import_data.add_warning(quote_excerpt(question), _OMITTED_EXTRAS_WARNING, is_skipped=False)
    elif extras:
        answer = f"{answer}\n\n{extras}" if answer else extras
    draft = CardDraft(question, answer, id=card_id or None, tags=tags.split(), topic=topic, raw_directives=directives)
    draft.hints, draft.is_cloze = get_nonempty_cells([hint]), row_format == MARKDOWN_CLOZE_ROW_FORMAT
    import_data.add_draft(draft, deck_name)
    return draft


def _build_choices(options: list[str], answer: str, *, has_letter_labels: bool) -> list[ChoiceDraft]:
    """Return `options` as choices, or [] if `answer` matches none, or matches different ones by label and by text."""
    text_indices = {index for index, option in enumerate(options) if option.casefold() == answer.casefold()}
    labels = re.findall(r"\w", match[1].lower()) if (match := _OPTION_LABELS_PATTERN.fullmatch(answer)) else []
    if text_indices and has_letter_labels and answer.isdigit():
        labels = []
    label_indices = {int(label) - 1 if label.isdigit() else ord(label) - ord("a") for label in labels}
    label_indices = {index for index in label_indices if index < len(options) and options[index]}
    correct_indices = text_indices or label_indices
    if not correct_indices or (
        label_indices and (len(label_indices) != len(labels) or label_indices != correct_indices)
    ):
        return []
    return [ChoiceDraft(escape_markdown(text), index in correct_indices) for index, text in enumerate(options) if text]


@lru_cache(maxsize=1024)
def _parse_tags(cell: str) -> tuple[str, ...]:
    return tuple(get_nonempty_cells(re.split("[,;]", cell)) if "," in cell or ";" in cell else cell.split())
