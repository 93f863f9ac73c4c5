"""The load test as a way to size a server: its model, prompts, lengths, token figures and capacity."""

import itertools
import json

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whalepod_bench.documents import BadInput
from whalepod_bench.load import tokens, wording
from whalepod_bench.load.meter import Timed
from whalepod_bench.load.prompts import read_prompts
from whalepod_bench.load.scenario import Scenario, load_scenario
from whalepod_bench.load.sweep import find_capacity, sweep
from whalepod_bench.simulator import Reply, simulator_in_thread, words

QUIET = ["--in-process", "--yes", "--turns", "1", "--set", "stops=0", "--set", "steers=0"]
ANSWER = Reply([*words(19), " end."])


def load(bench, sim, *arguments, status=0):
    return bench(
        "load", "--endpoint", sim.url, *QUIET, *arguments, status=status, WHALEPOD_BENCH_API_KEY=sim.key
    )


def test_own_prompts_reach_the_named_model_and_retried_errors_are_counted(bench, tmp_path):
    (tmp_path / "prompts.txt").write_text("First, ¿qué?\n\nSecond\n", encoding="utf-16")
    faults = [Reply(fault=503, retry_after=0), attrs.evolve(ANSWER, fault="drop", after=0)]
    with simulator_in_thread(lambda _: faults.pop() if faults else ANSWER, models=["big", "small"]) as sim:
        assert "has big, small" in load(bench, sim, status=2).stderr
        options = "--model", "small", "--prompts", "prompts.txt", "--conversations", "3"
        done = load(bench, sim, *options, "--json", "--html", "page.html")
    assert {request.body["model"] for request in sim.chats} == {"small"}
    assert {request.prompt.splitlines()[-1] for request in sim.chats} == {"First, ¿qué?", "Second"}
    report = json.loads(done.stdout)
    model = report["model"]
    assert report["outcomes"] == {"completed": 3}
    assert (model["requests"], model["error_rate"]) == (5, 0.4)
    assert model["errors_by_kind"] == {"HTTP 503": 1, "broken reply": 1}
    assert (model["ttft_ms"]["count"], model["inter_token_ms"]["count"]) == (3, 3)
    assert model["mean_output_tokens"] == sim.chats[-1].usage["completion_tokens"]
    assert (report["cost_usd"], "$" in done.stderr) == (None, False)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Time between tokens, median" in page
    assert "2 of 5 requests failed" in page


@pytest.mark.parametrize("reply", [Reply(words(500)), Reply("Never reached.", words(500))])
def test_set_lengths_hold_and_a_reply_that_is_cut_ends_its_turn(bench, reply):
    with simulator_in_thread(reply, models=["tiny"]) as sim:
        done = load(bench, sim, "--conversations=2", "--input-tokens=1000", "--output-tokens=30", "--json")
    report = json.loads(done.stdout)
    assert (report["outcomes"], report["model"]["name"]) == ({"completed": 2}, "tiny")
    assert (report["model"]["requests"], report["model"]["mean_output_tokens"]) == (2, 30)
    for request in sim.chats:
        assert len(request.prompt) / 4 == pytest.approx(1000, rel=0.02)
        assert request.body["ignore_eos"]


def test_a_deepseek_name_on_another_server_has_no_price(bench):
    with simulator_in_thread(ANSWER, models=["tiny"]) as sim:
        # It lists its own model, and then answers to any name, as llama.cpp does.
        sim.on_request = lambda _: setattr(sim, "models", ["deepseek-flash"])
        done = load(bench, sim, "--model=deepseek-flash", "--conversations=2", "--max-concurrent=1", "--json")
    report = json.loads(done.stdout)
    assert report["outcomes"]["completed"] == 1
    assert (report["cost_usd"], "$" in done.stderr) == (None, False)


def test_a_refused_key_is_laid_to_the_server_and_not_to_the_relay(bench):
    with simulator_in_thread(ANSWER) as sim:
        arguments = "load", "--endpoint", sim.url, *QUIET, "--conversations=1"
        wrong = {"WHALEPOD_BENCH_API_KEY": "sk-wrong-key"}
        assert "refused the key in WHALEPOD_BENCH_API_KEY" in bench(*arguments, status=2, **wrong).stderr
        printed = bench(*arguments, "--model=deepseek-flash", status=1, **wrong).stdout
    assert f"{sim.url} refused the API key" in printed
    assert "HTTP 401 (1)" in printed


def test_capacity_is_printed_with_the_models_columns_and_no_run_repeats_a_prompt(bench):
    threshold = '--set=at_most={"scenario.max_concurrent" = 1}'
    with simulator_in_thread(ANSWER, models=["tiny"]) as sim:
        printed = load(bench, sim, "--capacity", threshold, "--conversations=1", "--input-tokens=50").stdout
    assert "The highest load that meets the thresholds is a cap of 1" in printed
    assert ("Tokens/s" in printed, "Relay" in printed, "Cost" in printed) == (True, False, False)
    assert len({request.prompt for request in sim.chats}) == 2


def test_figures_come_from_the_servers_count_and_from_deltas_only_without_one():
    log = [
        Timed(0, 3, "completed", 1, 3, deltas=11, output_tokens=41),
        Timed(0, 4, "completed", 2, 4, deltas=11),
        Timed(1, 8, "completed", 6, 8, deltas=21, output_tokens=121, hidden_tokens=100),
        Timed(7, 8, "abandoned", 7.5, 8, deltas=3),
        Timed(7, 8, "HTTP 429"),
    ]
    found = tokens.summarise(log)
    assert found["inter_token_ms"] == {"count": 3, "p50": 100, "p90": 200, "p99": 200, "max": 200}
    assert (found["ttft_ms"]["p50"], found["ttft_ms"]["max"]) == (1000, 5000)
    assert (found["output_tokens_per_s"], found["peak_requests"]) == (22, 3)
    assert found["reply_tokens_per_s"] == 10
    assert (found["errors"], found["replies_without_usage"]) == (1, 1)
    over_time = tokens.series(log, 0, 8)
    assert (over_time["output_tokens_per_s"], over_time["errors"]) == ([13, 31], [0, 1])


def runs_that_pass(within, field="max_concurrent"):
    def run(scenario):
        passed = within(getattr(scenario, field))
        figures = {"model": {}, "throughput": {"turns_per_s": 1.0}}
        return {"scenario": attrs.asdict(scenario), "passed": passed, "checks": [], **figures}

    return run


LIMITED = Scenario(at_most={"latency_ms.turn.p90": 1})


@pytest.mark.parametrize(("least", "most"), [*itertools.product([1], range(1, 17)), (3, 11)])
def test_the_search_finds_any_cap(least, most):
    report = find_capacity(LIMITED, runs_that_pass(lambda cap: least <= cap <= most), counts_errors=True)
    assert (report["capacity"]["max_concurrent"], report["capacity"]["limit_found"]) == (most, most < 16)
    assert report["passed"]
    assert report["scenario"]["at_most"]["model.error_rate"] == 0.01


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(0.5, 15.9))
def test_the_search_finds_an_arrival_rate_within_five_percent(most):
    run = runs_that_pass(lambda rate: rate <= most, "arrival_rate")
    report = find_capacity(attrs.evolve(LIMITED, arrival_rate=0.5), run, counts_errors=False)
    assert most / 1.05 <= report["capacity"]["arrival_rate"] <= most


def test_a_search_that_meets_nothing_fails():
    report = find_capacity(LIMITED, runs_that_pass(lambda _: False), counts_errors=False)
    assert (report["capacity"], report["passed"]) == (None, False)


def test_a_sweep_names_its_highest_good_cap_and_has_no_empty_column():
    report = sweep(LIMITED, runs_that_pass(lambda cap: cap < 7))
    assert report["capacity"]["max_concurrent"] == 4
    assert wording.sweep_table(report)[0] == ["Cap", "Turns/s", "Passed"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.txt", "\ufeffa b\r\n \r\nc\u2028d"),
        ("p.JSONL", '"a b"\n\n{"prompt": "c\u2028d", "id": 2}\n'),
        ("p.json", '[{"text": "a b"}, "c\\u2028d"]'),
    ],
)
def test_prompts_are_read_beside_their_scenario(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    (tmp_path / "scenario.toml").write_text(f'prompts = "{name}"')
    assert load_scenario(str(tmp_path / "scenario.toml"), {}).prompts == str(tmp_path / name)
    assert read_prompts(tmp_path / name) == ["a b", "c\u2028d"]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("p.txt", "\n \n", "holds no prompts"),
        ("p.csv", "a,b", "in a .txt file"),
        ("p.jsonl", '"a"\n{"question": "b"}', "line 2: expected some text"),
        ("p.jsonl", '"a"\n\n{', "line 3: Expecting"),
        ("p.json", '{"prompt": "a"}', "expected a list"),
        pytest.param("p.txt", "a" * 2_000_000, "line 1: a prompt may have", id="too long"),
    ],
)
def test_a_bad_prompts_file_is_explained(tmp_path, name, content, complaint):
    (tmp_path / name).write_text(content)
    with pytest.raises(BadInput, match=complaint):
        read_prompts(tmp_path / name)
