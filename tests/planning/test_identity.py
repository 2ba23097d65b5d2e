"""What is hashed into a run's id."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from apieval.planning.identity import run_id
from apieval.store.runs import item_json, items_json
from apieval.types import Item, ModelConfig, Run

TEXT = st.text(max_size=8) | st.sampled_from(['},{"id":', '"},{"id":"', "\\", "\ud83d"])
CHECKS = st.sampled_from([(), ({"id": "a"}, {"id": "b"})])
CONFIG = ModelConfig("openai", "m", "openai", "http://127.0.0.1:9", "/chat/completions", {"temperature": 0})
RUN = Run("", "exam", ("micro accuracy",), {"국어": 1}, (CONFIG,), "zero-shot")


@given(st.lists(st.builds(Item, TEXT, TEXT, TEXT, st.tuples(TEXT, TEXT), passage=TEXT, checks=CHECKS), max_size=4))
def test_questions_encoded_together_are_the_same_bytes(items):
    assert items_json(items) == b"".join(map(item_json, items))


def test_a_field_at_its_default_is_left_out():
    assert item_json(Item("1", "", "q", gold=0)) == b'{"id":"1","subject":"","question":"q","gold":0}'


def test_a_later_field_counts_only_where_it_changes_what_is_measured():
    plain = run_id(RUN, ["k"])
    assert run_id(replace(RUN, name="n", twin="t", skipped=("line 2",), task="text"), ["k"]) == plain
    assert run_id(replace(RUN, task="maths"), ["k"]) != plain
    assert run_id(replace(RUN, configs=(replace(CONFIG, role="judge"),)), ["k"]) != plain
