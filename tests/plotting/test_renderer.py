import re
import textwrap

import pytest

from quizapp.plotting.canvas import BrailleCanvas
from quizapp.plotting.figure import Axis, BarSeries, ColorRole, LineSeries, Plot, PointMarker
from quizapp.plotting.renderer import draw_figure
from quizapp.tui.screens.labs.widgets import render_metrics
from tests.labs.helpers import LAB_STATES, create_configured_lab

UNIT_AXIS = Axis(label="x", low=0, high=1)


def render_lines(figure, width, height):
    canvas = BrailleCanvas(width, height)
    draw_figure(canvas, canvas.region, figure)
    return ["".join(text for text, _, _ in canvas.iter_row_segments(y)) for y in range(height)]


def assert_lab_renders(lab):
    """Assert that `lab` renders at three sizes, shows only finite numbers, and fits an 80×24 terminal."""
    small_view, large_view = lab.build_view(False), lab.build_view(True)
    render_lines(small_view.figure, 38, 3)
    lines = render_lines(small_view.figure, 78, 13) + render_lines(large_view.figure, 196, 48)
    assert not re.search(r"\b(nan|inf)\b", " ".join([*lines, small_view.caption, str(small_view.metrics)]))
    assert max(map(len, render_metrics(small_view.metrics, "Results", 45).plain.splitlines())) <= 45
    assert len(textwrap.wrap(small_view.caption, 78, break_on_hyphens=False)) <= 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("lab_name", "settings"), LAB_STATES)
def test_lab_renders_with_controls_at_extremes(lab_name, settings):
    control_count = len(create_configured_lab(lab_name, settings).controls)
    for fraction in (0, 1):
        for index in range(control_count):
            lab = create_configured_lab(lab_name, settings)
            lab.controls[index].set_fraction(fraction)
            assert_lab_renders(lab)
        cumulative_lab = create_configured_lab(lab_name, settings)
        for control in cumulative_lab.controls:
            if control.label not in settings and control.label != "Step":
                control.set_fraction(fraction)
                assert_lab_renders(cumulative_lab)
        headings, rows = cumulative_lab.build_table()
        assert {len(row) for row in rows} == {len(headings)}


def test_diagonal_line_spans_data_area():
    line_series = LineSeries(xs=[0, 1], ys=[0, 1], color=ColorRole.EXACT)
    lines = render_lines(Plot(UNIT_AXIS, UNIT_AXIS, [line_series]), 10, 6)
    assert [line[4:] for line in lines[1:4]] == ["    ⡠⠊", "  ⡠⠊  ", "⡠⠊    "]


def test_bars_are_proportional_and_count_of_one_is_visible():
    bars = BarSeries(xs=[0.1, 0.5, 0.9], heights=[1, 500, 1000], spacing=0.05, color=ColorRole.EXACT)
    lines = render_lines(Plot(UNIT_AXIS, Axis(label="y", low=0, high=1000), [bars]), 15, 7)
    columns = ["".join(column).strip() for column in zip(*lines[1:5], strict=True)][5:]
    assert [column for column in columns if column] == ["▁", "██", "████"]


def test_out_of_range_marker_becomes_arrow():
    marker = PointMarker(x=5, y=0.5, color=ColorRole.BOLD)
    assert "→" in "".join(render_lines(Plot(UNIT_AXIS, UNIT_AXIS, [marker]), 20, 8))
