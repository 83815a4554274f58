"""Fetching runs nothing that a recipe chooses."""

import tarfile

import pytest
from support.project import git


@pytest.fixture
def fetch(bt):
    """Fetches a repository that has the submodule `s`, under some of git's settings."""
    for name in ("sub", "top"):
        (repository := bt.top / f"{name}.git").mkdir()
        git(repository, "init")
        (repository / "file").write_text(name)
        if name == "top":
            git(repository, "-c", "protocol.file.allow=always", "submodule", "add", str(bt.top / "sub.git"), "s")
        git(repository, "add", ".")
        git(repository, "commit", "-m", name)
    config = {"url": str(bt.top), "repo_name": "top", "commit": git(repository, "rev-parse", "HEAD"), "recursive": True}

    def run(*settings, status=0):
        source = {"filename": "top.tar", "git_config": {**config, "extra_config_params": list(settings)}}
        return bt("fetch", bt.recipe(sources=[source]), "--origins=upstream", status=status)

    return run


@pytest.mark.parametrize(
    "setting",
    [
        "submodule.s.update=!touch {}",
        "submodule.s.update=!touch {} #.active=true",
        "submodule.s.update=none\n!touch {}",
        "url.ext::touch {} .insteadOf=/",
        "core.fsmonitor=touch {}",
        "lfs.customtransfer.x.path={}",
    ],
)
def test_a_git_setting_that_can_name_a_program_is_refused(bt, fetch, setting):
    assert "is not allowed in a recipe" in fetch(setting.format(bt.top / "ran"), status=3).stderr
    assert not (bt.top / "ran").exists()


@pytest.mark.parametrize(
    ("settings", "has_submodule"),
    [
        (["lfs.fetchinclude=a/*.bin,b", "protocol.file.allow=always", "advice.detachedHead=false"], True),
        (['submodule."s".update=none'], False),
    ],
)
def test_the_git_settings_that_recipes_need_take_effect(bt, fetch, settings, has_submodule):
    fetch(*settings)
    with tarfile.open(bt.sources / "d/demo/top.tar") as archive:
        assert ("top/s/file" in archive.getnames()) == has_submodule


@pytest.mark.parametrize("requirement", ["./project", ".", "x @ file:///project", "x-1.tar.gz", "x-1.zip[extra]"])
def test_pinning_refuses_a_requirement_whose_setup_script_pip_would_run(bt, requirement):
    path = bt.recipe(easyblock="PythonWheels", requirements=[requirement])
    done = bt("checksums", "--force", path, env={"PIP_NO_INDEX": "1"}, status=2)
    assert f"the requirement '{requirement}' is a path or an address" in done.stderr
