"""The batch example on Ray, for more repositories than one machine can take. Each worker has one runtime.

python examples/fleet.py 3 "Fix the typos in the README" /shared/src/*

That starts Ray on this machine. With RAY_ADDRESS it joins a cluster instead, whose nodes each need Whalepod,
the repositories at the same paths, and DEEPSEEK_API_KEY. The key is never sent through Ray.
"""

import io
import os
import sys
from contextlib import redirect_stdout

import batch
import ray
import trio


# A turn mostly waits. One that died may have made its edits.
@ray.remote(num_cpus=0.25, max_retries=0)  # type: ignore[untyped-decorator]
def work_through(task: str, folders: list[str]) -> tuple[int, str]:
    # Returned, since Ray folds printed lines that look alike into one.
    with redirect_stdout(io.StringIO()) as report:
        return trio.run(batch.main, task, folders), report.getvalue()


def main(workers: int, task: str, folders: list[str]) -> int:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray.cloudpickle.register_pickle_by_value(batch)  # So that the nodes need no copy of it.
    ray.init(os.environ.get("RAY_ADDRESS", "local"), include_dashboard=False)
    folders = [os.path.abspath(folder) for folder in folders]
    shares = [share for first in range(workers) if (share := folders[first::workers])]
    running = [work_through.remote(task, share) for share in shares]
    status = 0
    for share, worker in zip(shares, running, strict=True):
        try:
            failed, report = ray.get(worker)
        except ray.exceptions.RayError as error:
            failed, report = 1, f"The worker for {', '.join(share)} failed: {error}\n"
        print(report, end="")
        status |= failed
    return status


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
