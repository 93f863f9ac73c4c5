"""`python -m tests.windows.wine [PYTEST ARGUMENTS]`: pytest in a Windows Python, under Wine.

The Windows programs are kept in the user's cache. Wine's prefix is new for each run.
"""

import getpass
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from .forwarder import forwarding_dll

HERE = Path(__file__).parent
TOP = HERE.parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "whalepod/windows")
PYTHON = "3.12"
TEST_PACKAGES = ("hypothesis", "pytest", "pytest-timeout", "pytest-trio", "toolz")
SOURCES = ("protocol", "actors", "runtime", "bridge", "bench")
# Debian keeps them off PATH, behind scripts that complain if 32-bit Wine is missing.
WINE_PATH = os.pathsep.join(["/usr/lib/wine", *os.get_exec_path()])


def program(name):
    return shutil.which(name, path=WINE_PATH) or sys.exit(f"NOT TESTED: this needs {name}")


def cached(name, build):
    folder = CACHE / name
    if not (folder / ".stamp").exists():
        print(f"Installing {name} for Windows", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        build(folder)
        (folder / ".stamp").touch()
    return folder


def install_programs(folder):
    channel = ["--override-channels", "-c", "conda-forge", "--platform", "win-64"]
    create = [program("micromamba"), "create", "--yes", "--quiet", "-p", folder]
    subprocess.run([*create, *channel, f"python={PYTHON}", "m2-bash"], check=True, stdout=subprocess.DEVNULL)


def install_packages(folder):
    wheels = ["--python-platform", "windows", "--python-version", PYTHON, "--only-binary", ":all:"]
    wanted = ["-c", "constraints.txt", "-r", "pyproject.toml", *TEST_PACKAGES]
    uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet"]
    subprocess.run([*uv, "--target", folder, *wheels, *wanted], check=True, cwd=TOP)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def make_venv(folder, programs, packages):
    """Of this checkout's sources. Its Python is a copy, so that no launcher stands between processes."""
    scripts, site = folder / "Scripts", folder / "Lib/site-packages"
    scripts.mkdir(parents=True)
    shutil.copy(programs / "python.exe", scripts)
    for path in (*programs.glob("*.dll"), *programs.glob("Library/bin/*.dll"), packages / "bin/rg.exe"):
        if not (scripts / path.name).exists():
            (scripts / path.name).symlink_to(path)
    (folder / "pyvenv.cfg").write_text(f"home = {windows_path(programs)}\n")
    for metadata in Path(sysconfig.get_path("purelib")).glob("whalepod-*.dist-info"):
        shutil.copytree(metadata, site / metadata.name)
    shutil.copy(HERE / "sitecustomize.py", site)
    paths = [windows_path(TOP / source) for source in SOURCES]
    paths.append(f"import site; site.addsitedir({windows_path(packages)!r})")
    (site / "whalepod.pth").write_text("\n".join(paths), encoding="utf-8")


@contextmanager
def new_prefix():
    """Gives its drive C:, and the environment that leads to it. All of its processes end with the block."""
    with tempfile.TemporaryDirectory(prefix="whalepod-wine-") as prefix:
        environment = {
            **{name: os.environ[name] for name in ("HOME", "PATH", "CI") if name in os.environ},
            "LANG": "C.UTF-8",
            "WINEPREFIX": prefix,
            "WINEDEBUG": "-all",
            # No offer to download .NET or a browser, no menu entries, and no debugger that waits for a click.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
        }
        try:
            yield Path(prefix, "drive_c"), environment
        finally:
            for option in ("--kill", "--wait"):
                subprocess.run([program("wineserver"), option], env=environment, check=False)


def boot(drive, environment):
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run([program("wineserver"), "--persistent"], env=environment, check=True, **quiet)
    subprocess.run([program("wine64"), "winecfg", "-v", "win10"], env=environment, check=True, **quiet)
    (drive / "users" / getpass.getuser() / "AppData/Local/Temp").mkdir(parents=True, exist_ok=True)
    # All that is written in Rust imports it.
    name = "bcryptprimitives.dll"
    dll = forwarding_dll(name, "ProcessPrng", "advapi32.SystemFunction036")
    (drive / "windows/system32" / name).write_bytes(dll)


def relay(output):
    while chunk := output.read1():
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()


def run(environment, *arguments):
    """Python cannot start there unless its three streams are pipes."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    argv = [program("wine64"), r"C:\venv\Scripts\python.exe", *arguments]
    with subprocess.Popen(argv, cwd=TOP, env=environment, **pipes) as python, ThreadPoolExecutor() as pool:
        python.stdin.close()
        pool.submit(relay, python.stdout)
        try:
            return python.wait()
        finally:
            # A process that is left over would keep the pipe open.
            subprocess.run([program("wineserver"), "--kill"], env=environment, check=False)


def main():
    pins = hashlib.sha256((TOP / "constraints.txt").read_bytes() + repr(TEST_PACKAGES).encode()).hexdigest()
    with new_prefix() as (drive, environment):
        with ThreadPoolExecutor() as pool:
            programs = pool.submit(cached, f"python-{PYTHON}", install_programs)
            packages = pool.submit(cached, f"packages-{PYTHON}-{pins[:12]}", install_packages)
            boot(drive, environment)
        make_venv(drive / "venv", programs.result(), packages.result())
        shutil.copytree(programs.result() / "Library/usr/bin", drive / "Program Files/Git/bin")
        (drive / "Program Files/tmp").mkdir()  # Its bash wants a /tmp.
        return run(environment, "-m", "pytest", "-p", "no:cacheprovider", *sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
