from hypothesis import given
from hypothesis import strategies as st

from quizapp.collection.sync.replica.records import create_record, merge_records
from quizapp.collection.sync.replica.segments import get_header_id, render_segments, split_segments

FRAGMENTS = ["Q: q", "A: a", "C: [x]", "# H", "---", 'name = "n"', "```", "$$", "<!--", "-->", " ", "\ufeff", "\x85"]


@given(st.lists(st.sampled_from([*FRAGMENTS, "\n", "\n", "\n", "\r\n", "\r"]), max_size=30).map("".join))
def test_rendering_the_segments_of_any_text_restores_it(text):
    records, previous_id = [], 0
    for index, segment in enumerate(split_segments(text)):
        record_id = index or get_header_id("deck.md")
        records.append(create_record(record_id, "deck.md", previous_id, segment.gap).write(segment.text))
        assert not segment.gap.strip()
        previous_id = record_id
    assert render_segments("deck.md", reversed(records)).text == text


def test_a_cycle_of_predecessors_loses_no_segment():
    records = [create_record(number, "deck.md", 3 - number, "\n\n").write(f"Q: {number}") for number in (1, 2)]
    assert render_segments("deck.md", records).text.split() == ["Q:", "1", "Q:", "2"]


def test_a_merge_keeps_concurrent_writes_in_any_order():
    base = create_record(1, "deck.md").write("base")
    first, second, third = base.write("first"), base.write("second").place("other.md", 0, ""), base.delete()
    merged = merge_records(merge_records(first, second), third)
    assert merged == merge_records(merge_records(third, base), merge_records(second, first))
    assert (merged.path, {version.text for version in merged.versions}) == ("other.md", {"first", "second"})
