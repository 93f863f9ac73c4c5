"""Copied into the Windows Python, to make up for what Wine 8 lacks."""

import _winapi
import sys

# Asking WMI for the system's version crashes Wine. Without the module, `platform` asks another way.
sys.modules["_wmi"] = None
# It is not implemented, and `shutil` can do without.
del _winapi.CopyFile2


class _OnTrioImport:
    """Wine has no SIO_BASE_HANDLE, and no layered sockets for it to unwrap. Not every process needs trio."""

    def find_spec(self, name, path, target=None):
        if name == "trio._socket":
            io = sys.modules["trio._core._io_windows"]
            io._get_underlying_socket = lambda sock, which=None: io._handle(
                sock if isinstance(sock, int) else sock.fileno()
            )


sys.meta_path.insert(0, _OnTrioImport())
