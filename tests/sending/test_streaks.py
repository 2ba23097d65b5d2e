from hypothesis import given
from hypothesis import strategies as st

from apieval.errors import Fault
from apieval.sending.retry.streaks import Place, Streaks


def play(outcomes, *, overlap=0):
    """One attempt a second, each answered ("A") or refused ("R"), and back after `overlap` more have been sent."""
    streaks, vouched = Streaks(trusted=()), []
    for at, outcome in enumerate(outcomes):
        place = Place(str(at), "subject", at, at + overlap + 0.5, answered=outcome == "A")
        place.fault = None if place.answered else Fault("refused", "no")
        streaks.enter(place)
        vouched += streaks.advance()
    return vouched, streaks.flush()


@given(st.text("AR", max_size=60), st.integers(0, 20))
def test_every_miss_is_given_up_once_and_vouched_for_only_by_a_later_answer(outcomes, overlap):
    vouched, held = play(outcomes, overlap=overlap)
    assert [int(place.key) for place in vouched + held] == [at for at, each in enumerate(outcomes) if each == "R"]
    assert all("A" in outcomes[int(place.key) + overlap + 1 :] for place in vouched)


def test_scattered_refusals_are_the_questions_own():
    vouched, held = play("AAAAAAAAAR" * 10 + "A")
    assert (len(vouched), held, any(place.in_doubt for place in vouched)) == (10, [], False)


def test_answers_that_overtake_the_start_of_a_streak_vouch_for_nothing():
    vouched, held = play("A" * 30 + "RARRA" + "R" * 6, overlap=10)
    assert (vouched, len(held)) == ([], 9)
    assert all(place.in_doubt and not place.followed for place in held)
