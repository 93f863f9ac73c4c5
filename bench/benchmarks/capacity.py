"""What `load --capacity` finds on a simulator whose capacity is known."""

import json
import os
import subprocess
import sys

from whalepod_bench.simulator import Reply, simulator_in_thread, words

SLOTS, TOKENS, PACE = 4, 200, 100
# With one request too many, the mean wait is the time between two slots coming free. Allow half of it.
FIRST_TOKEN_MS = 1000 * TOKENS / PACE / SLOTS / 2

if __name__ == "__main__":
    with simulator_in_thread(Reply(words(TOKENS), pace=PACE), slots=SLOTS, models=["tiny"]) as simulator:
        load = [sys.executable, "-m", "whalepod_bench", "load", "--endpoint", simulator.url, "--capacity"]
        load += (
            "--conversations=8",
            "--turns=2",
            f"--output-tokens={TOKENS}",
            "--yes",
            "--json",
            *sys.argv[1:],
        )
        load += "--set=stops=0", "--set=steers=0", f'--set=at_most={{"model.ttft_ms.p90"={FIRST_TOKEN_MS}}}'
        environment = os.environ | {"WHALEPOD_BENCH_API_KEY": simulator.key}
        report = json.loads(subprocess.check_output(load, env=environment))
    found = report["capacity"]
    for name, value, known in (
        ("requests at once", found["max_concurrent"], SLOTS),
        ("tokens a second", found["output_tokens_per_s"], SLOTS * PACE),
        ("ms between tokens", report["model"]["inter_token_ms"]["p50"], 1000 / PACE),
    ):
        print(f"{name}: {value:.4g} of {known:g} ({value / known:.2f})")
