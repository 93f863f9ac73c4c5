"""A company's authority in the system's store, which is replaced only in a private mount namespace."""

import os
import shutil
import ssl
import subprocess
import sys

import pytest
import trio
import trustme

from tests.support.deepseek import HELLO, raw_server
from tests.support.prerequisites import need

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a store that a test can own")

WHALEPOD = """
import sys
from whalepod.system import certificates
from whalepod_bridge.cli import main
certificates._SYSTEM_VERIFIES = {truststore}
sys.exit(main())
"""


@pytest.mark.parametrize("truststore", [False, True], ids=["as on Linux", "as on Windows and macOS"])
async def test_only_an_authority_in_the_systems_store_is_trusted(truststore, tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount"]
    need(shutil.which("unshare") and subprocess.call([*unshare, "true"]) == 0, "user namespaces")
    store = ssl.get_default_verify_paths().openssl_cafile
    need(os.path.isfile(store), "the system's certificates in one file")
    company = trustme.CA()
    company.cert_pem.write_to_path(tmp_path / "company.pem")

    async def ask_a_server_signed_by(authority):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        mount = ["sh", "-c", 'mount --bind company.pem "$0" && exec "$@"', store]
        whalepod = [sys.executable, "-c", WHALEPOD.format(truststore=truststore), "run", "Hi"]
        async with raw_server(HELLO, tls=tls) as server:
            env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "DEEPSEEK_BASE_URL": server.url}
            options = {"capture_stdout": True, "stderr": subprocess.STDOUT, "check": False}
            done = await trio.run_process([*unshare, *mount, *whalepod], cwd=tmp_path, env=env, **options)
        return done.stdout.decode()

    assert "Hello" in await ask_a_server_signed_by(company)
    assert "is not trusted" in await ask_a_server_signed_by(trustme.CA())
