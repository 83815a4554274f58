import pytest


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def test_precedence_is_flag_bt_variable_easybuild_variable_yaml_then_config_cfg(bt):
    def parallel(*flags, **env):
        return bt.json("config", *flags, env={"BT_PARALLEL": None, **env})["parallel"]["value"]

    write(bt.top / "etc/easybuild.d/site.cfg", '[config]\nparallel = "16"\n')
    assert parallel() == 16
    write(bt.home / ".config/easybuild/config.cfg", "[override]\nparallel = 15\nmodules-tool = Lmod\n")
    assert parallel() == 15
    write(bt.home / ".config/buildtool/config.yaml", "parallel: 14\n")
    assert parallel() == 14
    assert parallel(EASYBUILD_PARALLEL="13") == 13
    assert parallel(EASYBUILD_PARALLEL="13", BT_PARALLEL="12") == 12
    assert parallel("--parallel", "11", BT_PARALLEL="12") == 11


def test_yaml_is_read_as_typed_and_as_saved(bt):
    write(
        bt.home / ".config/buildtool/config.yaml",
        "\ufeffkeep_env: [1.10, no]\r\nrobot-paths:\r\n  - ~/a\r\n  - b\r\nrpath: off",
    )
    found = {name: each["value"] for name, each in bt.json("config").items()}
    assert (found["keep-env"], found["rpath"]) == (["1.10", "no"], False)
    assert found["robot-paths"] == [str(bt.home / "a"), str(bt.home / ".config/buildtool/b")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rpath: true\nprefx: /x", "config.yaml:2: unknown setting 'prefx'; did you mean 'prefix'?"),
        ("rpath: maybe", "config.yaml:1: bad value for rpath"),
        ("rpath: on\nrpath: off", "config.yaml:2: 'rpath' is set twice"),
        ("rpath: on\nprefix:\xa0/x", "config.yaml:2:8: this is a no-break space"),
        ("prefix=/x", "config.yaml:1: settings are lines of 'name: value'"),
        ("mirrors:\n\t- a", "config.yaml:2: found character"),
    ],
)
def test_a_bad_settings_file_names_its_line(bt, text, cause):
    write(bt.home / ".config/buildtool/config.yaml", text)
    assert cause in bt("config", status=2).stderr


def test_an_easybuild_setting_that_bt_lacks_stops_builds_but_no_question(bt):
    env = {"EASYBUILD_SYSROOT": "/compat", "EASYBUILD_DISABLE_RPATH": "1", "BT_SOMEONE_ELSES": "x"}
    assert "EASYBUILD_SYSROOT: bt does not have" in bt("install", bt.recipe(), env=env, status=2).stderr
    assert bt.json("config", env=env)["rpath"] == {"value": False, "from": "EASYBUILD_DISABLE_RPATH"}
    assert "did you mean 'prefix'?" in bt("list", env={"BT_PREFX": "/x"}, status=2).stderr
