"""What the demo's isolated conversations add. Two of them extend the same list, and so conflict."""

from typing import NamedTuple


class Feature(NamedTuple):
    prompt: str
    module: str
    plan: str
    code: str
    test: str
    summary: str
    listed: str = ""
    """Its line in the README."""


FEATURES = [
    Feature(
        "Give heights in feet too",
        "feet",
        "Heights stay in metres, and one function converts them.",
        '''\
"""Heights for those who read American charts."""

METRES_IN_A_FOOT = 0.3048


def in_feet(metres: float) -> float:
    return metres / METRES_IN_A_FOOT
''',
        "self.assertAlmostEqual(feet.in_feet(3.048), 10)",
        "`in_feet` converts a height for American charts. Its test passes.",
        "- `feet.py`: the same in feet\n",
    ),
    Feature(
        "Warn when the causeway floods",
        "causeway",
        "The road is under water above 4 m. I will allow a margin for waves.",
        '''\
"""Whether the road to the island is safe."""

ROAD_LEVEL = 4.0
MARGIN = 0.3


def is_flooded(height: float) -> bool:
    return height > ROAD_LEVEL - MARGIN
''',
        "self.assertTrue(causeway.is_flooded(3.8))",
        "`is_flooded` warns 30 cm before the water reaches the road. Its test passes.",
        "- `causeway.py`: when the road floods\n",
    ),
    Feature(
        "Draw the tide as a chart",
        "chart",
        "Eight block characters are enough for a chart in the terminal.",
        '''\
"""Heights as one line of text."""

BARS = "▁▂▃▄▅▆▇█"


def draw(heights: list[float]) -> str:
    low, span = min(heights), max(heights) - min(heights) or 1
    return "".join(BARS[round((each - low) / span * 7)] for each in heights)
''',
        'self.assertEqual(chart.draw([1, 3, 5]), "▁▅█")',
        "`draw` turns heights into a line such as ▁▅█. Its test passes.",
    ),
]


def test_file(feature: Feature) -> str:
    name = feature.module
    return (
        f"import unittest\n\nimport {name}\n\n\n"
        f"class {name.title()}Test(unittest.TestCase):\n    def test_{name}(self):\n        {feature.test}\n"
    )
