"""Frame times and chat switches in Chromium, with 16 streams running and 2,000 messages in the open chat.

Needs chromium on PATH and the built page. An idle page is measured first, as the machine's own floor.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
import trio
from playwright.sync_api import Page, sync_playwright

import whalepod
from whalepod_bench.long_history import store_long_conversation
from whalepod_bench.simulator import Reply, simulator_in_thread, words

STREAMS, DELTAS_A_SECOND, MESSAGES, SECONDS = 16, 100, 2000, 15
FRAME_BUDGET_MS, SWITCH_BUDGET_MS = 33, 100

SECTION = """\
The{} **line**{} `,`{}.

```python
def fields_{number}(line: str) -> list[str]:
    return ["{}", "{}"]
```

-{}.
-{}.

"""
GAP_WORDS = (5, 6, 12, 4, 4, 10, 8)

FRAMES = """(seconds) => new Promise((done) => {
  const times = [];
  requestAnimationFrame(function note(now) {
    times.push(now);
    if (now - times[0] < seconds * 1000) requestAnimationFrame(note);
    else done(times.slice(1).map((time, index) => time - times[index]));
  });
})"""

# From the click until a frame has been drawn with the other chat's running answer in view.
SWITCH = """(tab) => new Promise((done) => {
  const began = performance.now();
  const before = document.querySelector("article[data-status=running]");
  tab.click();
  (function afterFrame() {
    requestAnimationFrame(() => setTimeout(() => {
      const answer = document.querySelector("article[data-status=running]");
      const drawn = answer !== before && answer?.checkVisibility({ visibilityProperty: true });
      if (drawn && answer.getBoundingClientRect().top < innerHeight) done(performance.now() - began);
      else afterFrame();
    }));
  })();
})"""

READ_TO_THE_TOP = """() => {
  document.querySelector(".scroller").scrollTo(0, 0);
  return traffic.firstMessage === 0;
}"""

COUNT_TRAFFIC = """
window.traffic = { frames: 0, firstMessage: Infinity };
window.WebSocket = class extends WebSocket {
  constructor(...given) {
    super(...given);
    this.addEventListener("message", ({ data }) => {
      traffic.frames++;
      if (data.startsWith('{"type":"conversationLoaded"')) traffic.firstMessage = JSON.parse(data).start;
    });
  }
};
"""


def deltas() -> Iterator[str]:
    for number in itertools.count():
        fresh = iter(words(sum(GAP_WORDS), number))
        text = SECTION.format(*("".join(itertools.islice(fresh, n)) for n in GAP_WORDS), number=number)
        yield from (text[at : at + 4] for at in range(0, len(text), 4))


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


def report(name: str, values: list[float], budget_ms: int) -> None:
    spread = "  ".join(f"p{round(100 * p)} {percentile(values, p):5.1f}" for p in (0.5, 0.95, 1))
    within = sum(value < budget_ms for value in values) / len(values)
    print(f"{name:18} {spread} ms   {within:.1%} of {len(values)} under {budget_ms} ms")


async def store_history(work: Path, home: Path) -> None:
    async with whalepod.open_runtime(work, home=home) as runtime:
        await store_long_conversation(runtime, "The long one", MESSAGES)


def start_stream(page: Page, prompt: str) -> None:
    page.get_by_label("Message", exact=True).fill(prompt)
    page.keyboard.press("Enter")
    page.wait_for_selector("article[data-status=running] .markdown")


def cpu_clock(page: Page) -> Callable[[], float]:
    """Milliseconds that the page's main thread has run for."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable")

    def read() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(1000 * float(each["value"]) for each in metrics if each["name"] == "ThreadTime")

    return read


def measure(page: Page) -> None:
    cpu_ms = cpu_clock(page)
    page.get_by_text("The long one").click()
    page.wait_for_selector("article")
    page.wait_for_function(READ_TO_THE_TOP, polling=100)
    page.get_by_text("Jump to latest").click()
    report("idle frames", page.evaluate(FRAMES, 3), FRAME_BUDGET_MS)

    start_stream(page, "Go on")
    for n in range(1, STREAMS):
        page.get_by_label("New chat", exact=True).first.click()
        start_stream(page, f"Stream {n}")
    tabs = page.locator("[role=tab][data-state=running]").all()
    assert len(tabs) == STREAMS
    tabs[0].evaluate(SWITCH)

    page.evaluate("traffic.frames = 0")
    began = cpu_ms()
    frames = page.evaluate(FRAMES, SECONDS)
    streamed = cpu_ms()
    report("streaming frames", frames, FRAME_BUDGET_MS)
    received, elements = page.evaluate("[traffic.frames, document.querySelectorAll('*').length]")
    switches = [(other.evaluate(SWITCH), tabs[0].evaluate(SWITCH)) for other in tabs[1:]]
    report("switch away", [away for away, _ in switches], SWITCH_BUDGET_MS)
    report("switch to long one", [back for _, back in switches], SWITCH_BUDGET_MS)
    print(f"the main thread used {(streamed - began) / sum(frames):.0%} of a core while streaming")
    print(f"{received / SECONDS:.0f} socket frames a second, {elements} elements in the page")
    print(f"load average {psutil.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as work,
        tempfile.TemporaryDirectory() as home,
        simulator_in_thread(lambda _: Reply(deltas(), pace=DELTAS_A_SECOND)) as simulator,
    ):
        trio.run(store_history, Path(work), Path(home))
        command = [sys.executable, "-m", "whalepod_bridge", "serve", "--json", "--exit-with-stdin"]
        with (
            subprocess.Popen(
                [*command, "--max-concurrent", str(STREAMS)],
                cwd=work,
                env=os.environ | simulator.env | {"WHALEPOD_HOME": home},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            ) as bridge,
            sync_playwright() as playwright,
        ):
            assert bridge.stdout
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1100, "height": 800}, locale="en-US")
            page.add_init_script(COUNT_TRAFFIC)
            page.goto(json.loads(bridge.stdout.readline())["page"])
            measure(page)


if __name__ == "__main__":
    main()
