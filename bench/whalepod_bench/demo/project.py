"""The small project that the demo works on. It has one bug."""

import shutil
import subprocess
from pathlib import Path

BUG = "    return (time - HIGH_WATER).seconds / 3600"
FIX = "    return (time - HIGH_WATER).total_seconds() / 3600"

LISTED = "- `tides.py`: the height at any time\n"

_GIT_SETTINGS = {
    "user.name": "Whalepod demo",
    "user.email": "demo@example.invalid",
    "commit.gpgSign": "false",
    "core.hooksPath": ".git/hooks",
}
"""So that its commits need nothing of the user's, and run nothing of theirs."""

_FILES = {
    "README.md": f"# tides\n\nPredicts the height of the tide in one harbour.\n\n{LISTED}",
    "AGENTS.md": "Heights are in metres. Run the tests with `python -m unittest`.\n",
    ".gitignore": "__pycache__/\n",
    "tides.py": f'''\
"""The height of the tide, from the moon's main constituent."""

import math
from datetime import datetime

HIGH_WATER = datetime(2026, 1, 1)
PERIOD_HOURS = 12.42
MEAN_LEVEL = 3.0
AMPLITUDE = 2.0


def hours_since_high_water(time: datetime) -> float:
{BUG}


def height(time: datetime) -> float:
    phase = hours_since_high_water(time) / PERIOD_HOURS
    return MEAN_LEVEL + AMPLITUDE * math.cos(2 * math.pi * phase)
''',
    "test_tides.py": """\
import unittest
from datetime import timedelta

from tides import HIGH_WATER, PERIOD_HOURS, height


class TideTest(unittest.TestCase):
    def test_low_water(self):
        self.assertAlmostEqual(height(HIGH_WATER + timedelta(hours=PERIOD_HOURS / 2)), 1.0)

    def test_next_week(self):
        self.assertAlmostEqual(height(HIGH_WATER + timedelta(hours=PERIOD_HOURS * 14)), 5.0)
""",
    "almanac.py": '''\
"""Prints the noon tide of each day in a month, slowly enough to watch."""

import time
from datetime import datetime

from tides import height

for day in range(1, 32):
    noon = datetime(2026, 1, day, 12)
    print(f"{noon:%a %d %b}  {height(noon):.2f} m", flush=True)
    time.sleep(0.7)
''',
}


def write_project(folder: Path) -> Path:
    folder.mkdir()
    for name, text in _FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    # Undo follows what commands change only inside a repository, and isolation needs one.
    if git := shutil.which("git"):
        settings = (("config", *each) for each in _GIT_SETTINGS.items())
        for step in (("init", "-q"), *settings, ("add", "."), ("commit", "-qm", "Predict the tide")):
            subprocess.run([git, *step], cwd=folder, check=True)
    return folder
