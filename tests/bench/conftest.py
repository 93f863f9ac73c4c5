import os
import subprocess
import sys

import pytest


@pytest.fixture
def bench(tmp_path):
    """Runs the command for a user whose key and settings would break any run that read them."""
    home = tmp_path / "users-home"
    home.mkdir()
    (home / "settings.json").write_text('{"model": "not-a-model"}')
    own = {"WHALEPOD_HOME": str(home), "DEEPSEEK_API_KEY": "sk-the-users-own", "COLUMNS": "120"}

    def bench(*arguments, status=0, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "whalepod_bench", *map(str, arguments)],
            env=os.environ | own | environment,
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout[-3000:] + done.stderr
        assert os.listdir(home) == ["settings.json"]
        return done

    return bench
