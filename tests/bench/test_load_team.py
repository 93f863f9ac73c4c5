"""The `team` scenario, made small, and without its threshold on time."""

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
