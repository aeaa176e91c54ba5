"""The exam text that the screens and line mode share."""

from math import ceil

from quizapp.study.exams.session import ExamQuestion, ExamSession
from quizapp.study.formatting import format_duration


def format_timer(seconds: float) -> str:
    """Format `seconds`, rounded up, as M:SS or H:MM:SS."""
    minutes, seconds = divmod(ceil(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def format_remaining_time(exam: ExamSession) -> str:
    seconds = exam.remaining_seconds
    return "no time limit" if seconds is None else f"{format_timer(seconds)} left"


def format_elapsed_time(exam: ExamSession) -> str:
    seconds = exam.row.elapsed_ms / 1000
    text = f"{format_duration(seconds)} in total, {format_duration(seconds / len(exam.questions))} per question."
    return f"{text} Time ran out." if exam.is_timed_out else text


def format_verdict(item: ExamQuestion) -> str:
    """Return the score of the graded `item` in words."""
    score, step_count = item.row.score or 0.0, len(item.row.responses)
    if not item.answered_step_count:
        return "blank"
    if score in (0, 1):
        return "right" if score else "wrong"
    return "partial" if step_count == 1 else f"{round(score * step_count)} of {step_count}"
