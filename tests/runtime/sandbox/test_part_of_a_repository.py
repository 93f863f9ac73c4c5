"""A workspace that is one folder of a repository, as a package of a monorepo is."""

import pytest

from whalepod.system.sandbox import explain_failure


@pytest.fixture
def top(user):
    files = dict.fromkeys(["packages/app/a", "packages/lib/shared.py", "b", "c"], "1\n")
    user.commit(files | {".gitignore": "node_modules\n"})
    top, user.work = user.work, user.work / "packages/app"
    return top


def test_git_reports_no_false_deletion_in_the_middle_of_a_merge(user, top):
    user.do("""git checkout -qb other; echo 2 > ../../b; git commit -qam Other; git checkout -q -
        echo 3 > ../../b; git commit -qam Ours; ! git merge other; echo 2 > a""")
    assert user.run("read_only", "git status -s").output == user.do("git status -s") == "UU ../../b\n M a\n"


def test_the_environments_above_it_are_in_sight_and_the_other_packages_are_not(user, top):
    user.write(
        {"../../node_modules/x/index.js": "module\n", "../../.venv/bin/tool": "#!/bin/sh\necho tool\n"}
    )
    user.write({"../../.venv/pyvenv.cfg": "version = 3\n", "../../.venv/.gitignore": "*\n"})
    ran = user.run("read_only", "cat ../../node_modules/x/index.js; ../../.venv/bin/tool; git status -s")
    assert ran.output == "module\ntool\n"
    assert user.is_stopped("read_only", "cat ../lib/shared.py")


def test_a_link_above_it_that_only_has_the_name_of_an_environment_shows_nothing(user, top):
    user.write({"~/diary/page": "Dear diary"})
    for name in ("node_modules", ".venv"):
        (top / name).symlink_to(user.home / "diary")
        assert user.is_stopped("read_only", f"cat ../../{name}/page || cat ~/diary/page")


def test_a_package_that_is_missed_is_put_down_to_the_sandbox(user, top):
    ran = user.run("read_only", "PYTHONPATH=../lib python -c 'import shared'")
    assert "the rest of the repository" in explain_failure(ran.prepared, ran.status, ran.output)


def test_a_confined_command_cannot_write_a_file_that_its_settings_include(user, top):
    user.write({"settings": ""})
    user.do("git config include.path ../packages/app/settings")
    assert user.is_stopped("confined", "echo '[alias]' > settings")
