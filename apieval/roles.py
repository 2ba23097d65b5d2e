"""The parts that a model can play in a run."""

ANSWER = "answer"  # the model under test
JUDGE = "judge"
