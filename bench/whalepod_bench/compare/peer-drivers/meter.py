"""Run a command, and print what it and its children used. Usage: meter.py OUTPUT_FILE COMMAND...

A child's peak memory starts from its parent's, so the parent has to be as small as this.
"""

import os
import sys
import time

output, *command = sys.argv[1:]
to_output = [
    (os.POSIX_SPAWN_OPEN, 1, output, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600),
    (os.POSIX_SPAWN_DUP2, 1, 2),
]
started_at = time.monotonic()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=to_output), 0)
rss_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(
    f'{{"status": {os.waitstatus_to_exitcode(status)}, "started_at": {started_at}, '
    f'"cpu_s": {usage.ru_utime + usage.ru_stime}, "rss_mib": {rss_mib}}}'
)
