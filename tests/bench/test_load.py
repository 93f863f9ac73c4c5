"""`whalepod-bench load`, `diff` and `compare` as commands, against the real runtime."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest

from tests.support.simulation import Reply, call, simulation_in_thread
from whalepod_bench.cli import main
from whalepod_bridge.server import page

SMALL = ["--conversations", "4", "--turns", "2", "--set", "pace=0", "--set", "faults=0"]
UNINTERRUPTED = ["--set", "stops=0", "--set", "steers=0"]


def test_a_mixed_run_through_a_bridge_passes_and_can_be_repeated_and_compared(bench, tmp_path):
    scenario = ["--conversations", "12", "--turns", "2", "--max-concurrent", "4", "--set", "pace=0"]
    first = bench(
        "load", *scenario, *UNINTERRUPTED, "--set", "faults=0.05", "--json", "--html", "page.html"
    ).stdout
    report = json.loads(first)
    assert (report["outcomes"], len(report["checks"])) == ({"completed": 24}, 12)
    assert report["faults"] > 0
    assert [name for name, row in report["latency_ms"].items() if not row["count"]] == ["stop"]
    assert report["resources"]["peak"]["rss_mib"] > 10
    assert (tmp_path / "page.html").read_text().count("<svg") == 6

    (tmp_path / "first.json").write_text(first)
    second = bench("load", "first.json", "--in-process", "--json").stdout
    for same in "scenario", "faults", "outcomes":
        assert json.loads(second)[same] == report[same]
    (tmp_path / "second.json").write_text(second)
    assert (
        "differ in target: a bridge process, then in process"
        in bench("diff", "first.json", "second.json").stdout
    )


def test_stops_and_steers_end_turns_in_several_workspaces(bench):
    changes = ["stops=0.5", "steers=0.5", "pace=500", "text_deltas=400", "workspaces=2", "faults=0"]
    scenario = ["--conversations", "6", "--turns", "1", *(f"--set={change}" for change in changes)]
    report = json.loads(bench("load", "--in-process", "--json", *scenario).stdout)
    assert report["outcomes"]["cancelled"] == report["latency_ms"]["stop"]["count"]
    assert report["outcomes"]["interrupted"] > 0
    assert report["turns"] > 6


def test_a_missed_threshold_fails_the_sweep(bench):
    threshold = ["--set", "at_least={turns = 9}"]
    printed = bench("load", "--in-process", "--sweep", *SMALL, *UNINTERRUPTED, *threshold, status=1).stdout
    assert "FAILED turns is at least 9 (cap 4): it is 8" in printed


def test_a_real_endpoint_needs_consent_and_gets_no_commands_run(bench, tmp_path):
    script = [Reply(calls=[call("run_terminal_command", command=f"mkdir {tmp_path / 'ran'}")]), Reply("No.")]
    with simulation_in_thread(script) as sim:
        arguments = "load", "--endpoint", sim.url, "--in-process", *SMALL, *UNINTERRUPTED
        assert "WHALEPOD_BENCH_API_KEY" in bench(*arguments, status=2).stderr
        refused = bench(*arguments, status=2, WHALEPOD_BENCH_API_KEY=sim.key).stderr
        assert ("likely costing $" in refused, sim.requests) == (True, [])
        report = json.loads(bench(*arguments, "--yes", "--json", WHALEPOD_BENCH_API_KEY=sim.key).stdout)
    assert (report["model"]["kind"], report["outcomes"]) == ("real", {"completed": 8})
    assert report["cost_usd"] > 0
    assert not (tmp_path / "ran").exists()


@contextlib.contextmanager
def running_bridge(folder, url):
    (folder / "workspace").mkdir()
    own = {
        "WHALEPOD_HOME": str(folder / "home"),
        "DEEPSEEK_BASE_URL": url,
        "DEEPSEEK_API_KEY": "sk-simulator",
    }
    serve = [
        sys.executable,
        "-m",
        "whalepod_bridge",
        "serve",
        "--json",
        "--exit-with-stdin",
        "--mode=full-access",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(serve, cwd=folder / "workspace", env=os.environ | own, **pipes) as bridge:
        (folder / "bridge.json").write_bytes(bridge.stdout.readline())
        yield bridge


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_running_bridge_is_driven_and_its_workspace_left_alone(bench, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    with running_bridge(tmp_path, f"http://127.0.0.1:{port}"):
        arguments = "load", "--bridge", "bridge.json", "--json", *SMALL, *UNINTERRUPTED
        assert "Pass --yes" in bench(*arguments, status=2).stderr
        done = bench(*arguments, "--simulator-port", port, "--set", "mix={edit=1, command=1}")
    report = json.loads(done.stdout)
    assert (report["outcomes"], report["scenario"]["max_concurrent"]) == ({"completed": 8}, 8)
    assert os.listdir(tmp_path / "workspace") == []
    assert list((tmp_path / "home/history").glob("*.json")) == []


@pytest.mark.parametrize("ending", ["Ctrl-C", "bridge dies"])
def test_a_run_that_is_cut_short_leaves_no_generation_running(tmp_path, ending):
    load = [sys.executable, "-m", "whalepod_bench", "load", "--bridge", tmp_path / "bridge.json", "--yes"]
    with (
        simulation_in_thread(Reply("never", gate=threading.Event()), key="sk-simulator") as sim,
        running_bridge(tmp_path, sim.url) as bridge,
        subprocess.Popen([*load, "--conversations", "10"], stderr=subprocess.PIPE, text=True) as run,
    ):
        wait_until(lambda: sim.active == 8)
        if ending == "Ctrl-C":
            run.send_signal(signal.SIGINT)
            assert run.wait() == 130
        else:
            bridge.kill()
            assert (run.wait(), run.stderr.readlines()[-1]) == (1, "The bridge closed the connection.\n")
        wait_until(lambda: not sim.active)
        assert len(sim.requests) == 8


def test_compare_measures_each_of_our_interfaces(bench):
    interfaces = "whalepod", "whalepod-api", "whalepod-serve"
    medians = json.loads(
        bench("compare", *interfaces, "--workload", "hello", "--repeats", "1", "--json").stdout
    )["medians"]
    assert all(medians[name]["hello"]["first_request_s"] > 0 for name in interfaces)


def test_compare_gives_no_figure_to_a_peer_that_skips_the_work(bench, tmp_path):
    idler = tmp_path / "peers/pi/node_modules/.bin/pi"
    idler.parent.mkdir(parents=True)
    idler.write_text("#!/bin/sh\n")
    idler.chmod(0o700)
    done = bench(
        "compare", "pi", "--allow-network", "--workload", "hello", "--repeats", "1", "--json", status=1
    )
    assert json.loads(done.stdout)["medians"] == {"pi": {}}
    assert "made 0 requests, not 1" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["load", "nothing"], "neither a file nor one of isolated, neighbours"),
        (["load", "--conversations", "0"], "'conversations' must be >= 1"),
        (["load", "--max-concurrent", "17"], "'max_concurrent' must be <= 16"),
        (["load", "--set", "fault=1"], "fault"),
        (["load", "--set", "faults"], "expected a line of TOML"),
        (["load", "--set", "faults=nan"], "'faults' must be"),
        (["load", "--set", "turns=1.5"], "expected int, got 1.5"),
        (["load", "--set", "mix={dance=1}"], "'mix' must be in"),
        (["load", "--set", "mix={}"], "'mix' needs a task"),
        (["load", "--html", "no/such/folder/page.html"], "cannot write"),
        (["load", "--capacity"], "--capacity needs a threshold"),
        (["load", "--output-tokens", "5"], "needs --endpoint"),
        (["load", "--prompts", "a.txt", "--input-tokens", "5"], "cannot be set too"),
        (["load", "--prompts", "missing.txt"], "No such file"),
        (["diff", "missing.json", "missing.json"], "missing.json: No such file"),
        (["compare", "nobody"], "No peer is called nobody"),
    ],
)
def test_bad_usage_is_explained(capsys, arguments, complaint):
    assert main(arguments) == 2
    assert complaint in capsys.readouterr().err


@pytest.mark.skipif(not page.is_built(), reason="the page is not built")
def test_the_demo_explains_a_port_that_is_taken(bench):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = bench("demo", "--json", "--port", taken.getsockname()[1], status=2)
    assert done.stderr.startswith("whalepod-bench: Cannot listen on port")
