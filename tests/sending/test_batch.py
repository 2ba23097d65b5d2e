import pytest

from apieval.providers.formats.anthropic import AnthropicBatches
from apieval.providers.formats.openai import OpenAIBatches
from tests.conftest import oracle
from tests.fake import DROP, HANG, error
from tests.sending.test_faults import wait_until

APIS = {"openai": OpenAIBatches, "anthropic": AnthropicBatches}


@pytest.fixture(params=["openai", "anthropic"])
def command(request, fake, kmmlu):
    fake.answer = oracle
    return ["run", *fake.options(request.param), *kmmlu, "--price-in", 10, "--price-out", 10, "--json"]


def test_a_batch_fills_the_same_cache_at_half_price(cli, fake, command, monkeypatch):
    monkeypatch.setattr(APIS[command[2]], "max_requests", 25)
    batch = cli(*command, "--batch").json
    assert (batch["counts"]["correct"], len(fake.batches)) == (60, 3)
    assert cli(*command).json["requests"]["sent"] == len(fake.seen) == 0
    live = cli(*command, "--cache", "other.sqlite").json
    assert batch["cost"]["amount"] == pytest.approx(live["cost"]["amount"] / 2)


def test_batches_are_split_by_size(cli, fake, command, monkeypatch):
    monkeypatch.setattr(APIS[command[2]], "max_bytes", 30_000)
    assert cli(*command, "--batch").code == 0
    assert len(fake.batches) > 2
    assert len(fake.billed) == 60


def test_nothing_buys_what_an_open_batch_holds(cli, fake, command):
    fake.batch_ready = False
    assert cli(*command, "--batch", "--no-wait", "--limit", 45).code == 3
    assert cli(*command, "--dry-run").json["requests"] == {"to_send": 15, "cached": 0, "in_batches": 45}
    live = cli(*command)
    assert (live.code, live.json["counts"]["pending"], len(fake.seen)) == (3, 45, 15)
    assert cli("batches", "--json").json["batches"][0]["requests"] == 45
    fake.batch_ready = True
    assert (cli(*command).json["counts"]["correct"], len(fake.billed), len(fake.batches)) == (60, 60, 1)


def test_a_merged_store_brings_its_open_batches(cli, fake, command):
    fake.batch_ready = False
    cli(*command, "--batch", "--no-wait", "--cache", "laptop.db")
    cli("cache", "merge", "laptop.db")
    assert "came with a merge" in cli("batches", "cancel").err
    fake.batch_ready = True
    assert (cli(*command, "--batch").code, len(fake.batches)) == (0, 1)


def test_a_kill_before_the_provider_confirms_does_not_buy_twice(cli, spawn, fake, command):
    fake.after_batch_created = lambda: HANG
    process = spawn(*command, "--batch")
    wait_until(lambda: fake.batches)
    process.kill()
    process.wait()
    theirs = [{**job, "custom_id": f"x{at}"} for at, job in enumerate(fake.batches["batch-0"]["jobs"])]
    fake.add_batch(theirs, command[2] == "anthropic")  # someone else's, of the same size
    assert cli(*command, "--batch").json["counts"]["correct"] == 60
    assert len(fake.batches) == 2


def test_a_lost_confirmation_is_settled_by_looking(cli, fake, command):
    fake.after_batch_created = lambda: DROP
    assert (cli(*command, "--batch").code, len(fake.batches)) == (0, 1)


def test_a_submission_that_never_arrived_is_made_again(cli, fake, command):
    def lose():
        fake.batches.clear()
        fake.after_batch_created = lambda: None
        return error(500, "oops")

    fake.after_batch_created = lose
    assert (cli(*command, "--batch").code, len(fake.billed)) == (0, 60)


def test_expired_lines_go_once_more_and_filtered_ones_are_refused(cli, fake, command):
    def fate(seen):
        return "expired" if "Accounting" in seen.prompt or (len(fake.batches) == 1 and "Law" in seen.prompt) else None

    fake.batch_line = fate
    fake.script = lambda seen: error(400, "No", "content_filter") if "Biology" in seen.prompt else None
    ran = cli(*command, "--batch")
    assert [ran.json["counts"][name] for name in ("correct", "refused", "failed")] == [30, 20, 10]
    assert (ran.code, [len(batch["jobs"]) for batch in fake.batches.values()]) == (3, [60, 60])


def test_a_cancelled_batch_yields_what_it_finished(cli, fake, command):
    fake.batch_ready = False
    cli(*command, "--batch", "--no-wait")
    assert cli("batches", "cancel", "--json").json == {"batches": {"batch-0": "cancelling"}}
    ran = cli(*command, "--batch")
    assert (ran.code, ran.json["answered"], len(fake.batches)) == (3, 2, 1)
    assert (cli(*command).code, len(fake.billed)) == (0, 60)


def test_a_batch_that_is_gone_is_named_and_can_be_forgotten(cli, fake, command):
    fake.batch_ready = False
    cli(*command, "--batch", "--no-wait")
    fake.batches.clear()
    assert "--forget" in cli(*command).err
    assert cli("batches", "cancel", "batch-0", "--forget").code == cli(*command).code == 0


def test_under_a_cap_batches_go_in_waves(cli, fake, command):
    ran = cli(*command, "--batch", "--max-cost", 0.08, "--max-tokens", 8)
    assert (ran.code, ran.json["stopped"]["cause"]) == (3, "cap")
    assert 0.068 < ran.json["cost"]["amount"] <= 0.08
    assert len(fake.batches) > 1


def test_a_full_queue_gets_smaller_batches_and_another_failure_stops(cli, fake, kmmlu):
    fake.batch_error = lambda jobs: "token_limit_exceeded" if len(jobs) > 20 else None
    assert (cli("run", *fake.options(), *kmmlu, "--batch").code, len(fake.billed)) == (0, 60)
    fake.batch_error = lambda jobs: "model_not_found"
    ran = cli("run", *fake.options(), *kmmlu, "--batch", "--shots", 0)
    assert (ran.code, "model_not_found" in ran.err) == (2, True)


def test_a_provider_without_batches_is_an_error(cli, fake, kmmlu):
    ran = cli("run", *fake.options("clova"), *kmmlu, "--batch")
    assert (ran.code, "no Batch API" in ran.err) == (2, True)
