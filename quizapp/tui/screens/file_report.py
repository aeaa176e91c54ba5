"""The report of an import or an export, as blocks of a screen."""

from collections import Counter
from collections.abc import Iterator, Sequence

from textual.content import Content

from quizapp.formats.models import ConversionWarning
from quizapp.study.transfer_report import format_card_changes, format_import_summary, format_warnings
from quizapp.tui.widgets.markdown import WARNING_STYLE, TextBlock, join_lines, render_plain_text
lazy from quizapp.collection.transfer.importer import ImportResult

_MAX_LISTED_WARNING_COUNT = 100
_MAX_SKIP_REASON_COUNT = 2
_DIFF_STYLES = {"- ": "$text-error", "+ ": "$text-success"}


def render_success(text: str) -> Content:
    return render_plain_text(f"✓ {text}", "bold $text-success")


def render_warnings(warnings: Sequence[ConversionWarning]) -> Content:
    lines = format_warnings(warnings, _MAX_LISTED_WARNING_COUNT)[1:]
    return join_lines(render_plain_text(line, "" if line.startswith(" ") else WARNING_STYLE) for line in lines)


def render_skip_reasons(warnings: Sequence[ConversionWarning]) -> Content:
    """Render the most common reasons for which `warnings` skip a note, without their locations."""
    counts = Counter(warning.reason for warning in warnings if warning.is_skipped).most_common(_MAX_SKIP_REASON_COUNT)
    return join_lines(render_plain_text(f"Skipped ({count:,}): {reason}", WARNING_STYLE) for reason, count in counts)


def render_import_report(result: ImportResult) -> Iterator[TextBlock]:
    headline, *lines = format_import_summary(result, is_dry_run=False)
    yield render_success(headline)
    yield render_plain_text("\n".join(lines))
    yield render_warnings(result.warnings)
    for text in format_card_changes(result.changes):
        yield join_lines(render_plain_text(line, _DIFF_STYLES.get(line[:2], "")) for line in text.splitlines())
