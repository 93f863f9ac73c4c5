import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.tools import make_context, plant
from whalepod.workspace.binding import bind, folders_of
from whalepod.workspace.completion import complete_path
from whalepod.workspace.roots import Roots
from whalepod.workspace.secrets import is_secret
from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.errors import WorkspaceError


@pytest.fixture
def roots(tmp_path):
    return make_context(tmp_path, home=tmp_path / "work/store").roots


def test_a_binding_is_the_same_by_any_route_and_leads_back_to_its_folders(tmp_path):
    one, other = tmp_path / "a/my app #é%20", tmp_path / "b/my app #é%20"
    plant(tmp_path, {one / "f": "", other / "f": ""})
    (tmp_path / "link").symlink_to(one)
    binding = bind([one, other])
    assert folders_of(binding) == [one, other]
    assert [folder.alias for folder in binding.folders] == ["my-app-é-20", "my-app-é-20-2"]
    again = bind([other, tmp_path / "link", one])
    assert (again.uri, again.revision, set(again.folders)) == (
        binding.uri,
        binding.revision,
        set(binding.folders),
    )
    assert bind([one]).revision != binding.revision
    assert not bind([]).capabilities.files
    with pytest.raises(WorkspaceError, match="is not a folder"):
        bind([one / "f"])


def test_a_folder_that_moved_says_how_to_rebind(tmp_path):
    binding = make_context(tmp_path).turn.binding
    (tmp_path / "work").rename(tmp_path / "moved")
    with pytest.raises(WorkspaceError, match=r"work is gone.*rebind"):
        Roots.capture(binding, tmp_path / "home")


@pytest.mark.parametrize("path", ["./src/a.py", "src/a.py", "src//./a.py", ".\\src\\a.py"])
def test_the_usual_spellings_of_a_path_agree(roots, tmp_path, path):
    assert roots.resolve(path) == (tmp_path / "work/src/a.py", "./src/a.py")


@pytest.mark.parametrize(
    "path", ["../a", "a/../../b", "a\\..\\..\\b", "/a", "C:\\a", "\\\\a\\b", "~/a", "file:///a"]
)
def test_other_forms_are_refused_with_the_accepted_one(roots, path):
    with pytest.raises(ToolError, match=r"like \./src/a\.py"):
        roots.resolve(path)


@pytest.mark.parametrize("path", ["file://{}/lib/b.py", "{}/a/../lib/b.py", "a/../lib/b.py"])
def test_a_uri_or_a_detour_inside_the_workspace_is_refused_with_its_own_accepted_form(roots, tmp_path, path):
    with pytest.raises(ToolError, match=r"Write \./lib/b\.py"):
        roots.resolve(path.format(tmp_path / "work"))


@pytest.mark.parametrize("path", ["a\0", "\ud800", "a" * 300, "a/" * 3000])
def test_a_path_that_no_file_can_have_is_refused(roots, path):
    with pytest.raises(ToolError):
        roots.resolve(path)


@pytest.mark.parametrize("path", [".git", ".git/config", "a/b/.GiT/hooks/x", ".git./x", "hooks/x"])
def test_git_folders_can_be_read_but_not_written(roots, tmp_path, path):
    (tmp_path / "work/hooks").symlink_to(".git/hooks")
    roots.resolve(path)
    with pytest.raises(ToolError, match=r"inside \.git"):
        roots.resolve(path, write=True)
    roots.resolve(".github/.gitignore", write=True)


@pytest.mark.parametrize("path", ["store", "store/settings.json", "link/history"])
def test_whalepods_home_cannot_even_be_read(roots, tmp_path, path):
    (tmp_path / "work/link").symlink_to("store")
    with pytest.raises(ToolError, match="own folder"):
        roots.resolve(path)
    roots.resolve("stores")


def test_with_several_roots_nothing_falls_back_to_the_first(tmp_path):
    folders = [tmp_path / "api", tmp_path / "web"]
    roots = make_context(tmp_path, folders=folders).roots
    assert roots.resolve("web/a") == (tmp_path / "web/a", "./web/a")
    assert roots.editor_root is None
    with pytest.raises(ToolError, match=r"\./api/, \./web/"):
        roots.resolve("a")
    assert (
        make_context(tmp_path, folders=folders, active_file=tmp_path / "web/a").roots.editor_root
        == folders[1]
    )


steps = st.lists(st.sampled_from(["a", "b", "c", "..", ".", "none", "work", "work2"]), min_size=1, max_size=4)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.dictionaries(st.sampled_from(["a", "b", "c", "../work2/a"]), steps.map("/".join)),
    st.lists(st.one_of(steps.map("/".join), st.text("ab./\\:~", max_size=8)), max_size=8),
)
@example({"a": "c/..", "b": "a/b"}, [])
@example({"a": "a", "b": "none/../a/../c", "c": "../work2"}, ["b", "b/new"])
def test_no_path_or_layout_of_links_leads_outside(links, paths):
    with tempfile.TemporaryDirectory() as folder:
        base = Path(folder).resolve()
        roots = make_context(base).roots
        (base / "work2").mkdir()
        for name, target in links.items():
            (base / "work" / name).symlink_to(target)
        for path in [*paths, "a", "b/new", "c/a/new"]:
            try:
                real = roots.resolve(path, write=True).path
            except ToolError:
                continue
            assert real.is_relative_to(base / "work")
            assert ".." not in real.parts
            assert not any(map(os.path.islink, (real, *real.parents)))


def test_secret_files_are_told_from_source_files():
    secret = [".env", "a/.env.production", "ID_RSA", "tls/site.key", ".netrc", ".npmrc", "./.aws/credentials"]
    ordinary = [
        "token.py",
        "secrets.py",
        "credentials.ts",
        "environment.yml",
        "keys.md",
        "aws/config",
        "key.py",
    ]
    assert [name for name in secret + ordinary if is_secret(name)] == secret


async def test_completion_puts_the_best_fit_first_and_leaves_out_what_is_ignored(roots, tmp_path):
    names = ["parts/x", "src/parser.py", "src/reparse.py", "p/a/r", "parked.log", "store/par"]
    plant(tmp_path / "work", dict.fromkeys(names, "") | {".gitignore": "*.log"})
    assert await complete_path(roots, "./PAR") == [
        "./parts/",
        "./parts/x",
        "./src/parser.py",
        "./src/reparse.py",
        "./p/a/r",
    ]
