"""The scenarios `team` and `isolated`, made small, and without their thresholds on time."""

import json
import shutil

from tests.support.prerequisites import need
from whalepod_bench.cli import main


def test_read_only_tests_hold_no_lock_and_are_compared_with_one_chat(capsys, tmp_path):
    need(shutil.which("bwrap"), "bubblewrap")
    page = tmp_path / "team.html"
    small = ["--conversations", "2", "--set", "pace=0", "--set", "at_most={}", "--in-process"]
    assert main(["load", "team", *small, "--json", "--html", str(page)]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["times_one"] > 0
    for turn in report["timeline"]:
        assert ([access for access, *_ in turn["commands"]], len(turn["leases"])) == (["read_only"], 2)
    assert page.read_text().count('<rect class="read_only"') == 2


def test_isolated_chats_build_at_once_each_in_its_own_checkout(capsys):
    small = ["--conversations", "2", "--set", "pace=0", "--set", "against_one=false", "--set", "at_most={}"]
    assert main(["load", "isolated", *small, "--json", "--in-process"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["outcomes"] == {"completed": 2}
    assert [len(turn["commands"]) for turn in report["timeline"]] == [1, 1]
