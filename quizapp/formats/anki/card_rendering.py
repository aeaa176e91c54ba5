"""Conversion of one Anki card to Markdown: what its front shows, what its back adds, and what is typed."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from html import unescape
from typing import NamedTuple

from quizapp.cards.writer import ChoiceDraft
from quizapp.formats.anki.cloze import (
    CLOZE_OPEN,
    find_masked_numbers,
    list_deleted_texts,
    remove_deletions,
    resolve_deletions,
)
from quizapp.formats.anki.database import AnkiCardTemplate, AnkiNoteType
from quizapp.formats.anki.macros import MacroScope, parse_script_macros
from quizapp.formats.anki.minification import minify_template
from quizapp.formats.anki.sides import (
    contains_lines,
    find_revealing_urls,
    find_words,
    remove_common_heading,
    remove_leading_question,
    remove_repeated_lines,
)
from quizapp.formats.anki.style_sheets import StyleLosses
from quizapp.formats.anki.templates import RenderedSide, TemplateSide, TypedField, is_empty_field
from quizapp.formats.html.css import VisibilityRules
from quizapp.formats.html.markdown_builder import join_paragraphs
from quizapp.formats.html.math import SOUND_DELIMITER
from quizapp.formats.html.styles import LayoutRules
from quizapp.formats.html.to_markdown import (
    ConversionOptions,
    FrontContent,
    HtmlConversionReport,
    html_to_markdown,
    html_to_plain_text,
)
from quizapp.typeset.latex.macro_definitions import extract_latex_macros
from quizapp.typeset.latex.macros import MacroExpansionError
lazy from quizapp.formats.anki.scripted_choices import ScriptedChoices, find_scripted_choices

ANSWER_DIVIDER_PATTERN = re.compile(r"<hr[^<>]*\bid=[\"']?answer\b[^<>]*>", re.IGNORECASE)

_STYLE_ELEMENT_PATTERN = re.compile(r"<style[^<>]*+>([^<]*+)", re.IGNORECASE)
_SCRIPT_PATTERN = re.compile(r"<script\b|\bonclick\s*=", re.IGNORECASE)
_TAG_PATTERN = re.compile(r"\{\{[^{}]*+\}\}")
_LINE_END_PATTERN = re.compile(r"\s*+(?:<(?:br|hr|div|p)\b|\Z)")
_START_TAG_PATTERN = re.compile(r"<[a-zA-Z][^<>]*+>")
_ATTRIBUTE_FIELD_PATTERN = re.compile(r"=[^<>{=]*+\{\{[^<>]*+>")
_PROBE_FORMAT = "QUIZAPPFIELD{}X"

type Fields = Mapping[str, str]  # HTML by field name, including the special fields


class InvalidCardError(Exception):
    """A card cannot be imported. The message is the reason for the warning."""


@dataclass(slots=True)
class RenderedCard:
    """A card in Markdown. The `question` of a cloze card has masked deletions."""

    question: str
    answer: str = ""
    hints: list[str] = field(default_factory=list)
    choices: Sequence[ChoiceDraft] = ()
    typed_field: TypedField | None = None
    typed_markdown: str = ""  # of `typed_field`, unless a deletion is typed
    front_html: str = ""


class _FieldUsage(NamedTuple):
    """What one side of a template does with the non-empty fields of a note."""

    included_names: list[str]  # in its text, including that of scripts, in order
    markup_names: set[str]  # in the markup that is converted, which excludes scripts
    visible_names: set[str]  # in markup that the style sheet does not hide


class CardTemplate:
    """A card template, parsed once for use with many notes."""

    def __init__(self, note_type: AnkiNoteType, template: AnkiCardTemplate) -> None:
        self.note_type, self.name = note_type, template.name
        template_index = next((index for index, other in enumerate(note_type.templates) if other is template), 0)
        self._css = " ".join([note_type.css, *_STYLE_ELEMENT_PATTERN.findall(template.front)])
        self._card_class = "" if note_type.is_cloze else f"card{template_index + 1}"
        self.get_visibility_rules = lru_cache(maxsize=16)(self._parse_visibility_rules)
        self.visibility_rules = self.get_visibility_rules("")
        self.layout_rules = LayoutRules(self._css)
        back_css = " ".join(_STYLE_ELEMENT_PATTERN.findall(template.back))
        self.style_losses = StyleLosses(f"{self._css} {back_css}", template.front + template.back)
        front_source, back_source = (
            minify_template(side, self.layout_rules, keeps_empty_elements=self.visibility_rules.uses_siblings)
            for side in (template.front, template.back)
        )
        self.front, self.back = TemplateSide(front_source, is_front=True), TemplateSide(back_source, is_front=False)
        answer_source = ANSWER_DIVIDER_PATTERN.split(back_source, maxsplit=1)[-1]
        self.answer_names = TemplateSide(answer_source, is_front=False).field_names or self.back.field_names
        first_back_name = next((tag.field_name for tag in self.back.tags if not tag.sigil), "")
        self.starts_back_with_question = first_back_name in self.front.field_names
        self.has_field_in_attribute = bool(_ATTRIBUTE_FIELD_PATTERN.search(front_source))
        self.macros = extract_latex_macros(note_type.latex_preamble)[0] | parse_script_macros(
            template.front + template.back
        )
        self.has_front_script = bool(_SCRIPT_PATTERN.search(template.front))
        self.has_script = self.has_front_script or bool(_SCRIPT_PATTERN.search(template.back))
        # Whether the student could see, on either side, what the front hides at first.
        self.can_reveal = self.has_script or bool(_STYLE_ELEMENT_PATTERN.search(template.back))
        self.static_words = set(find_words(html_to_plain_text(_TAG_PATTERN.sub(" ", template.front))))
        self.find_field_usage = lru_cache(maxsize=256)(self._find_field_usage)

    def render_card(self, fields: Fields, number: int, report: HtmlConversionReport) -> RenderedCard:
        """Return the card with the 1-based `number` for `fields`. Raise InvalidCardError if it is unusable."""
        try:
            return _CardRenderer(self, fields, number, report).render()
        except MacroExpansionError as error:
            raise InvalidCardError(f"{error.reason}.") from error

    def _parse_visibility_rules(self, field_css: str) -> VisibilityRules:
        """Return the rules of the front, where `field_css` is that of the <style> elements in a note's fields."""
        return VisibilityRules(f"{self._css} {field_css}", self._card_class)

    def _find_field_usage(self, side: TemplateSide, names: frozenset[str], number: int) -> _FieldUsage:
        """Return what `side` does on the card `number` of a note whose non-empty fields are `names`."""
        probes = {name: _PROBE_FORMAT.format(index) for index, name in enumerate(names)}
        rendered = side.render(probes, number)
        source = _START_TAG_PATTERN.sub("", rendered.html)
        included_names = [name for name in names if probes[name] in source]
        markup, visible_markup = (
            html_to_markdown(rendered.html, None, rules) + " ".join(rendered.hints)
            for rules in (None, self.visibility_rules)
        )
        return _FieldUsage(
            sorted(included_names, key=lambda name: source.index(probes[name])),
            markup_names={name for name in names if probes[name] in markup},
            visible_names={name for name in names if probes[name] in visible_markup},
        )


class _CardRenderer:
    """Renders one card. The front is converted first, since it may define macros for the back."""

    def __init__(self, template: CardTemplate, fields: Fields, number: int, report: HtmlConversionReport) -> None:
        self._template, self._fields, self._number, self._report = template, fields, number, report
        self._is_cloze = template.note_type.is_cloze
        self._options = ConversionOptions(template.layout_rules, MacroScope(template.macros).rewrite_latex)
        self._visibility_rules: VisibilityRules | None = template.visibility_rules
        self._withheld = FrontContent()
        # If a script builds the front, these are the fields that were put on it and left off it.
        self._shown_names: list[str] = []
        self._withheld_names: list[str] = []

    def render(self) -> RenderedCard:
        front, back = (side.render(self._fields, self._number) for side in (self._template.front, self._template.back))
        if front.has_text_to_speech or back.has_text_to_speech:
            self._report.warning_messages.add("Its text-to-speech was omitted.")
        self._report.warning_messages.update(self._template.style_losses.list_warnings(self._fields.values()))
        if "<style" in front.html and (field_css := "".join(_STYLE_ELEMENT_PATTERN.findall(front.html))):
            self._visibility_rules = self._template.get_visibility_rules(field_css)
        if self._is_cloze:
            card = self._render_cloze_front(front)
            card.answer = self._render_cloze_answer(card, back.html)
        elif self._template.has_front_script and (choices := self._find_scripted_choices()):
            card = self._render_standard_front(front, choices.field_names)
            self._add_scripted_choices(card, choices)
        else:
            card = self._render_standard_front(front)
            card.answer = self._render_standard_answer(card.question, resolve_deletions(back.html))
        if not card.choices:
            card.answer = join_paragraphs(card.answer, *self._find_revealable_texts(card))
            card.answer = join_paragraphs(card.answer, *self._render_scripted_fields(card))
        card.hints = self._render_hints(front)
        if (typed_field := front.typed_field) and not is_empty_field(typed_field.html):
            card.typed_field = typed_field
            card.typed_markdown = "" if "cloze" in typed_field.modifiers else self._convert(typed_field.html)
        if self._withheld.link_urls:
            self._conceal_revealing_links(card)
        return card

    def _convert(self, html: str, *, marks_colors: bool = False) -> str:
        options = self._options._replace(marks_colors=True) if marks_colors else self._options
        return html_to_markdown(html, self._report, options=options)

    def _convert_front(self, html: str, concealed_urls: Collection[str] = ()) -> RenderedCard:
        self._withheld = FrontContent(concealed_urls, required_text=CLOZE_OPEN)
        html = html if self._is_cloze else resolve_deletions(html, self._number)
        question = html_to_markdown(
            html, self._report, self._visibility_rules, front=self._withheld, options=self._options
        )
        if self._withheld.possibly_hidden_texts:
            if not question or (self._is_cloze and self._number not in find_masked_numbers(question)):
                raise InvalidCardError("A style rule that cannot be evaluated may hide its question.")
            self._report.warning_messages.add(
                "A style rule that cannot be evaluated may hide part of its front, so that part became a hint."
            )
        return RenderedCard(question, front_html=html)

    def _render_standard_front(self, front: RenderedSide, choice_names: Collection[str] = ()) -> RenderedCard:
        """Return a card with the question of `front`, which never includes the hidden fields `choice_names`."""
        template, card = self._template, self._convert_front(front.html)
        if card.question and not (
            template.has_front_script or template.has_field_in_attribute or front.has_text_to_speech
        ):
            return card
        usage = self._find_field_usage(template.front)
        if not (card.question and usage.visible_names):
            if front.has_text_to_speech:
                raise InvalidCardError("Its front is only speech.")
            hidden_names = [name for name in usage.included_names if name not in choice_names]
            if hidden_names and (template.has_front_script or not card.question):
                card = self._render_scripted_front(hidden_names, usage)
            elif template.has_field_in_attribute and not choice_names:
                self._report.warning_messages.add("Its front shows its fields only through a style or a script.")
        if not card.question:
            raise InvalidCardError("Its front is empty.")
        return card

    def _render_scripted_front(self, hidden_names: list[str], usage: _FieldUsage) -> RenderedCard:
        """Return the card for a front that shows no field until a script picks some of `hidden_names`.

        Any field that the back can show may be the answer. If that leaves none, the question is the first field
        with a sound, which Anki plays even if it is hidden, or else the first field.
        """
        template, answer_names = self._template, self._template.answer_names
        shown_names = [name for name in hidden_names if name not in answer_names]
        if not shown_names or "FrontSide" in template.back.field_names:
            shown_names = [max(shown_names or hidden_names, key=lambda name: SOUND_DELIMITER in self._fields[name])]
            if len(hidden_names) > 1:
                self._report.warning_messages.add("A script builds its front, so only one field is shown there.")
        script_names = [name for name in shown_names if name not in usage.markup_names]
        visible_answer_names = answer_names & self._find_field_usage(template.back).markup_names
        if answer_names == {*shown_names} or not visible_answer_names.isdisjoint(script_names):
            raise InvalidCardError("A script builds its question from the answer, and cannot run here.")
        self._visibility_rules, self._shown_names = None, shown_names
        self._withheld_names = [name for name in usage.included_names if name not in shown_names]
        fields = {name: html for name, html in self._fields.items() if name not in self._withheld_names}
        html = template.front.render(fields, self._number).html
        return self._convert_front(html + "".join(f"<div>{fields[name]}</div>" for name in script_names))

    def _render_cloze_front(self, front: RenderedSide) -> RenderedCard:
        card = self._convert_front(front.html)
        if self._number not in find_masked_numbers(card.question):
            # Such a template leaves the deletions to a script.
            fields = (html for html in self._fields.values() if self._number in find_masked_numbers(html))
            card = self._convert_front(f"<div>{front.html}</div><div>{next(fields, '')}</div>")
        if self._number not in find_masked_numbers(card.question):
            raise InvalidCardError("Its cloze deletion is hidden or empty.")
        return card

    def _render_hints(self, front: RenderedSide) -> list[str]:
        hints = [self._convert(resolve_deletions(html, self._number)) for html in front.hints]
        possibly_hidden_text = join_paragraphs(
            *(resolve_deletions(text, self._number) for text in self._withheld.possibly_hidden_texts)
        )
        return list(filter(None, [*hints, *self._withheld.collapsed_texts, possibly_hidden_text]))

    def _render_standard_answer(self, question: str, html: str) -> str:
        """Return the back `html` without the question, unless it repeats that to mark the answer by color."""
        preamble, *remainder = ANSWER_DIVIDER_PATTERN.split(html, maxsplit=1)
        # The section above the divider usually repeats the question, but may add to it.
        is_preamble_redundant = remainder and (is_empty_field(preamble) or self._convert(preamble) in (question, ""))
        if is_preamble_redundant:
            html = remainder[0]
        answer = self._convert(html)
        template = self._template
        back_fields = [self._fields.get(name, "") for name in template.back.field_names - template.front.field_names]
        if any("color" in html and self._repeats_question(html, question) for html in back_fields):
            return self._convert(html, marks_colors=True)
        has_front_field = not template.back.field_names.isdisjoint(template.front.field_names)
        if has_front_field or not remainder:
            answer = remove_leading_question(answer, question)
        may_repeat_question = template.starts_back_with_question and not is_preamble_redundant
        heading_words = set(find_words(question)) if may_repeat_question else template.static_words
        return remove_common_heading(answer, question, heading_words)

    def _repeats_question(self, html: str, question: str) -> bool:
        """Return whether the field `html` repeats at least two lines of `question`, as a list of options does."""
        question_lines = {tuple(find_words(line)) for line in question.splitlines()} - {()}
        required_count, source = min(len(question_lines), 2), unescape(html).casefold()
        if sum(words[-1] in source for words in question_lines) < required_count:
            return False  # without a second conversion of the field, which would take a fifth of an import
        lines = {tuple(find_words(line)) for line in self._convert(html).splitlines()}
        return len(question_lines & lines) >= required_count

    def _render_cloze_answer(self, card: RenderedCard, html: str) -> str:
        """Return what the back `html` adds to the revealed front."""
        is_front_whole = not (self._withheld.hidden_texts or self._withheld.collapsed_texts)
        if is_front_whole and html.startswith(card.front_html) and _LINE_END_PATTERN.match(html, len(card.front_html)):
            remainder = html.removeprefix(card.front_html)
            if CLOZE_OPEN not in remainder:
                return "" if is_empty_field(remainder) else self._convert(remainder)
        return resolve_deletions(remove_repeated_lines(self._convert(html), card.question))

    def _find_revealable_texts(self, card: RenderedCard) -> list[str]:
        """Return the content of fields that the front hides, that Anki could reveal, and that `card` lacks."""
        template, rules = self._template, self._visibility_rules
        if not (self._withheld.hidden_texts and (template.can_reveal or (rules and rules.has_revealing_rule))):
            return []
        field_html = " ".join(self._fields.get(name, "") for name in template.note_type.field_names)
        field_text = html_to_plain_text(field_html).casefold()
        known_words = template.static_words.union(find_words(resolve_deletions(f"{card.question} {card.answer}")))
        return [
            text
            for text in dict.fromkeys(map(resolve_deletions, self._withheld.hidden_texts))
            if any(word in field_text for word in find_words(text) if word not in known_words)
            or ("![](" in text and text not in card.answer)
        ]

    def _render_scripted_fields(self, card: RenderedCard) -> list[str]:
        """Return the content of the fields that only a script could show, and that `card` lacks."""
        template = self._template
        if not (template.has_script or self._withheld_names):
            return []
        front, back = self._find_field_usage(template.front), self._find_field_usage(template.back)
        shown_names = {*self._shown_names, *back.markup_names, *front.markup_names.difference(self._withheld_names)}
        names = [name for name in front.included_names + back.included_names if name not in shown_names]
        if not (texts := dict.fromkeys(self._convert(resolve_deletions(self._fields[name])) for name in names)):
            return []
        # A standard card's answer may well be a line of its question, so only the deletions of a cloze card count.
        shown_text = f"{resolve_deletions(card.question)}\n{card.answer}" if self._is_cloze else card.answer
        return [text for text in texts if not contains_lines(shown_text, text)]

    def _find_scripted_choices(self) -> ScriptedChoices | None:
        """Return the options that the script of the front would list. Raise InvalidCardError if the key is unclear."""
        template = self._template
        hidden_names = self._filled_names - self._find_field_usage(template.front).visible_names
        fields = {name: self._fields[name] for name in template.note_type.field_names if name in hidden_names}
        if (choices := find_scripted_choices(fields, template.front.field_names)) and not choices.options:
            raise InvalidCardError("A script lists its choices, and only that script can tell which are correct.")
        return choices

    def _add_scripted_choices(self, card: RenderedCard, choices: ScriptedChoices) -> None:
        """Give `card` the options of `choices`, and the other fields that its back could show as the solution."""
        template = self._template
        front, back = self._find_field_usage(template.front), self._find_field_usage(template.back)
        names = {*back.included_names, *back.visible_names}
        names.update(front.included_names if "FrontSide" in template.back.field_names else ())
        names -= {*front.visible_names, *self._shown_names, *choices.field_names}
        texts = (self._convert(self._fields[name]) for name in template.note_type.field_names if name in names)
        card.choices = [ChoiceDraft(self._convert(html), is_correct) for html, is_correct in choices.options]
        card.answer = join_paragraphs(*texts)

    def _conceal_revealing_links(self, card: RenderedCard) -> None:
        """Move each address that would give the answer away from the front, where a terminal shows it, to a hint."""
        typed_html = card.typed_field.html if card.typed_field and not self._is_cloze else ""
        answers = list_deleted_texts(card.question) or [choice.text for choice in card.choices] or [card.answer]
        answer = " ".join([*answers, html_to_plain_text(typed_html)])
        if urls := find_revealing_urls(self._withheld.link_urls, remove_deletions(card.question), answer):
            card.question = self._convert_front(card.front_html, urls).question
            card.hints.append("\\\n".join(f"<{url}>" for url in urls))

    @cached_property
    def _filled_names(self) -> frozenset[str]:
        names = self._template.note_type.field_names
        return frozenset(name for name in names if not is_empty_field(self._fields.get(name, "")))

    def _find_field_usage(self, side: TemplateSide) -> _FieldUsage:
        return self._template.find_field_usage(side, self._filled_names, self._number)
