"""Taking a mock exam in line mode: answering, and then self-grading."""

from collections.abc import Callable

import click

from quizapp.cli.options import print_sanitized
from quizapp.cli.plain.exam_report import print_exam_report, print_written_answer
from quizapp.cli.plain.prompts import (
    COMMAND_PATTERN,
    print_calculation,
    print_markdown,
    print_step,
    prompt_for_line,
)
from quizapp.study.exams.formatting import format_remaining_time
from quizapp.study.exams.session import ExamQuestion, ExamSession
from quizapp.study.formatting import format_count
from quizapp.typeset import strip_control_characters

_ANSWERING_HELP = """\
Each line answers the current question or part. An empty line moves on, and keeps any answer.
  :back         The previous question or part
  :go N         Question N
  :list         The status of every question
  :flag         Flag this question, to come back to
  :clear        Erase this answer
  :answer TEXT  Give an answer that looks like a command
  :calc EXPR    The calculator, with arithmetic only
  :submit       Submit. No answer can be changed afterwards.
  :quit         Pause. The same command resumes the exam."""
_SELF_GRADING_HELP = "Type 1 (no points), 2 (half a point) or 3 (one point). :back regrades the last, and :quit pauses."
_SELF_GRADES_BY_INPUT = {"1": 0.0, "wrong": 0.0, "2": 0.5, "partly": 0.5, "3": 1.0, "right": 1.0}


def run_exam_loop(exam: ExamSession) -> None:
    """Take `exam` from its current stage to its report. `:quit` and the end of input pause it."""
    question_count = format_count(len(exam.questions), "question")
    print_sanitized(f"Exam on {exam.row.title}: {question_count}, seed {exam.row.seed}.")
    try:
        if exam.row.is_in_progress:
            _AnsweringLoop(exam).run()
        _prompt_for_self_grades(exam)
    except EOFError, KeyboardInterrupt:
        next_step = "answer and :submit" if exam.row.is_in_progress else "grade your written answers"
        click.echo(f"\nPaused, with every answer saved. Run `quizapp exam --plain` to {next_step}.")
    else:
        print_exam_report(exam)


class _AnsweringLoop:
    """Reads responses and commands until `exam` is submitted. Nothing that it prints depends on an answer key."""

    def __init__(self, exam: ExamSession) -> None:
        self._exam = exam
        # (question index, step index). The position after the last of these is the overview.
        self._steps = [(item.row.index, index) for item in exam.questions for index in range(len(item.row.responses))]
        self._position = 0
        self._stem_index: int | None = None  # the question whose stem was printed last
        self._handlers: dict[str, Callable[[str], object]] = {
            ":back": lambda _: self._move_to(max(0, self._position - 1)),
            ":go": self._go_to_question,
            ":list": lambda _: self._print_overview(),
            ":flag": self._toggle_flag,
            ":clear": self._clear_response,
            ":answer": self._record_response,
            ":calc": lambda expression: print_calculation(expression, allow_bounds=False),
            ":submit": lambda _: exam.submit(),
            ":help": lambda _: click.echo(_ANSWERING_HELP),
        }

    def run(self) -> None:
        exam, item = self._exam, self._exam.current_question
        click.echo(
            "Each line answers the current question. Type :submit to submit the exam, or :help for the commands."
        )
        blank_indexes = (index for index, text in enumerate(item.row.responses) if not text.strip())
        self._move_to(self._steps.index((item.row.index, next(blank_indexes, 0))))
        exam.start_timer()
        try:
            while exam.row.is_in_progress:
                self._process_input_line()
        except EOFError, KeyboardInterrupt:
            exam.pause_timer()
            if not exam.is_timed_out:
                raise
            click.echo("\nTime is up, so the exam is submitted.")
            exam.submit()

    @property
    def _is_at_overview(self) -> bool:
        return self._position == len(self._steps)

    def _process_input_line(self) -> None:
        line = prompt_for_line(self._format_prompt())
        self._exam.update_timer()
        name, _, argument = line.partition(" ")
        if self._exam.is_timed_out:
            click.echo("Time ran out before that line, so the exam is submitted without it.")
            self._exam.submit()
        elif name == ":quit":
            raise EOFError
        elif self._is_at_overview and (name not in self._handlers or name in (":flag", ":clear", ":answer")):
            click.echo("There are no more questions. Type :submit to submit the exam, or :go N to return to one.")
        elif handler := self._handlers.get(name):
            handler(argument.strip())
        elif COMMAND_PATTERN.fullmatch(name):
            click.echo(f"There is no command {name}. Type :help for the list, or :answer {name} to answer with it.")
        else:
            self._record_response(line)

    def _format_prompt(self) -> str:
        if self._is_at_overview:
            return "Type :submit, or :go N:"
        item = self._exam.current_question
        if item.row.is_self_graded:
            return "Write your answer, to grade at the end:"
        unit = strip_control_characters(item.steps[self._steps[self._position][1]].unit)
        return f"Your answer ({unit}):" if unit else "Your answer:"

    def _record_response(self, text: str) -> None:
        """Save `text` and move on, unless it cannot be parsed. Empty `text` keeps the saved response."""
        item, step_index = self._exam.current_question, self._steps[self._position][1]
        step, text = item.steps[step_index], strip_control_characters(text)
        if text and step.options:
            preview = step.preview_response(text)
            if not preview.is_valid:
                print_sanitized(f"Not recorded: {preview.text}")
                return
            text = preview.text  # option numbers, which the screens can also read
        if text:
            self._exam.set_response(step_index, text)
            if error := item.get_parse_error(step_index):
                print_sanitized(f"That cannot be read: {error}\nType it again, or an empty line to keep it.")
                return
            if reminder := item.get_reminder(step_index):
                print_sanitized(f"{reminder} Type :back to change it.")
        self._move_to(self._position + 1)

    def _clear_response(self, _: str) -> None:
        self._exam.set_response(self._steps[self._position][1], "")
        click.echo("Erased.")

    def _toggle_flag(self, _: str) -> None:
        self._exam.toggle_flag()
        click.echo("Flagged." if self._exam.current_question.row.is_flagged else "Flag removed.")

    def _go_to_question(self, number: str) -> None:
        indexes_by_number = {str(index + 1): index for index in range(len(self._exam.questions))}
        if number in indexes_by_number:
            self._stem_index = None
            self._move_to(self._steps.index((indexes_by_number[number], 0)))
        else:
            click.echo(f":go takes a question number from 1 to {len(indexes_by_number)}.")

    def _move_to(self, position: int) -> None:
        """Make `position` current, and print its step or the overview."""
        exam, self._position = self._exam, position
        if self._is_at_overview:
            self._stem_index = None
            self._print_overview()
            return
        question_index, step_index = self._steps[position]
        exam.go_to_question(question_index)
        item = exam.current_question
        if question_index != self._stem_index:
            self._stem_index = question_index
            click.echo(f"\nQuestion {question_index + 1} of {len(exam.questions)} ({format_remaining_time(exam)})")
            print_markdown(item.question.text)
        print_step(item.question, step_index)
        if response := item.row.responses[step_index]:
            print_sanitized(f"You answered: {response}\nAn empty line keeps it.")

    def _print_overview(self) -> None:
        click.echo(f"\nOverview ({format_remaining_time(self._exam)})")
        for number, item in enumerate(self._exam.questions, 1):
            click.echo(f"Question {number}: {_format_status(item)}{', flagged' if item.row.is_flagged else ''}")


def _format_status(item: ExamQuestion) -> str:
    answered_count, step_count = item.answered_step_count, len(item.row.responses)
    if any(map(item.get_parse_error, range(step_count))):
        return "cannot be read"
    if answered_count == step_count:
        return "answered"
    return f"{answered_count} of {step_count} parts" if answered_count else "not answered"


def _prompt_for_self_grades(exam: ExamSession) -> None:
    """Ask for the score of each written answer of the submitted `exam`, until it is finished."""
    items = exam.self_graded_questions
    index = sum(item.row.score is not None for item in items)
    while not exam.row.is_finished:
        item = items[index]
        click.echo(f"\nGrade your own answer to question {item.row.index + 1} ({index + 1} of {len(items)})")
        print_written_answer(item)
        while (line := prompt_for_line("1 Wrong; 2 Partly right; 3 Right:").lower()) not in _SELF_GRADES_BY_INPUT:
            if line == ":quit":
                raise EOFError
            if line == ":back" and index:
                index -= 1
                break
            click.echo(_SELF_GRADING_HELP)
        else:
            exam.record_self_grade(item, _SELF_GRADES_BY_INPUT[line])
            index += 1
