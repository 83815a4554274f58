"""The hooks with which `eb -x` writes down what it would do with each recipe. Only EasyBuild's Python runs this file.

They give the dry run what it lacks: dependencies, sources, answers to its questions, and the extensions' commands.
"""

import contextlib
import copy
import functools
import gzip
import io
import json
import logging
import os
import re
import shutil
import sys
from pathlib import Path

from easybuild.easyblocks.generic import configuremake
from easybuild.framework.easyblock import EasyBlock
from easybuild.framework.easyconfig import easyconfig
from easybuild.tools import filetools, modules, run

sys.path.insert(0, os.environ["DRY_RUN_SUPPORT"])
import stand_ins

ANSWERS, TREE = Path(os.environ["DRY_RUN_ANSWERS"]), Path(os.environ["DRY_RUN_TREE"])
_STEPS = "fetch extract patch prepare configure build test install extensions postproc sanitycheck module testcases"
_real_stdout, _real_run = sys.stdout, run.run_shell_cmd
_real_start = EasyBlock.guess_start_dir
now = {}
"""The record of the recipe in hand."""


def start_hook():
    logging.disable()  # Each recipe leaves a handler behind, and they soon take most of the time.
    replacements = {
        run.run_shell_cmd: _record_command,
        easyconfig.robot_find_subtoolchain_for_dep: _remembering(easyconfig.robot_find_subtoolchain_for_dep),
        filetools.extract_file: _extract,
        filetools.compute_checksum: lambda *arguments, **options: "",
        filetools.verify_checksum: lambda *arguments, **options: True,
        filetools.adjust_permissions: lambda *arguments, **options: None,
        filetools.remove_dir: _remove_directory,
        filetools.symlink: lambda *arguments, **options: None,
    }
    for module in [each for name, each in sys.modules.items() if name.startswith("easybuild.")]:
        for real, replacement in replacements.items():
            if getattr(module, real.__name__, None) is real:
                setattr(module, real.__name__, replacement)
    EasyBlock.guess_start_dir = _enter_start_dir
    EasyBlock.obtain_file = lambda self, name, *arguments, **options: f"/sources/{os.path.basename(name)}"
    EasyBlock.get_checksums_from_json = lambda *arguments, **options: {}
    configuremake.obtain_config_guess = lambda *arguments, **options: "/config.guess"
    configuremake.check_config_guess = lambda *arguments: True
    # Lmod takes most of a dry run's time, and the stand-in modules need little of it.
    modules.Lmod.exist = lambda self, names, *more, **options: [_module_file(name).exists() for name in names]
    modules.Lmod.run_module = _module_command
    modules.Lmod.check_module_function = lambda *arguments, **options: None


def _remembering(search):
    """Every extension has all its package's dependencies looked up again."""
    found = {}

    def remembered(dependency, modules_tool, *arguments, **options):
        if (key := repr((dependency, arguments, options))) not in found:
            found[key] = search(dependency, modules_tool, *arguments, **options)
        return copy.copy(found[key])

    return remembered


def _module_file(name):
    return TREE / "modules" / "all" / f"{name}.lua"


@functools.cache
def _statements(name):
    text = _module_file(name).read_text() if _module_file(name).exists() else ""
    return re.findall(r'^(\w+)\("([^"]*)"(?:, "([^"]*)")?\)$', text, re.MULTILINE)


def _load(name, env):
    if name in env.get("LOADEDMODULES", "").split(":"):
        return
    for verb, first, second in _statements(name):
        if verb == "depends_on":
            _load(first, env)
        else:
            env[first] = f"{second}:{env[first]}" if verb == "prepend_path" and env.get(first) else second
    env["LOADEDMODULES"] = f"{env.get('LOADEDMODULES', '')}:{name}".lstrip(":")


def _module_command(self, *words, **options):
    verb, *names = words[0] if isinstance(words[0], list) else words
    if verb == "--version":
        return "Modules based on Lua: Version 8.7.50 "
    if verb == "load":
        env = dict(os.environ)
        for name in names:
            _load(name, env)
        _set_environment(env)
    elif verb == "show" and (path := _module_file(names[0])).exists():
        return f"   {path}:\n" + path.read_text().replace('", "', '","')
    elif verb == "list":
        return [{"mod_name": name} for name in os.environ.get("LOADEDMODULES", "").split(":") if name]
    return "" if options.get("return_output") or options.get("return_stderr") else []


def _record_command(cmd, *arguments, env=None, work_dir=None, stdin=None, **options):
    if not now:
        return _real_run(cmd, *arguments, env=env, work_dir=work_dir, stdin=stdin, **options)
    cmd = cmd if isinstance(cmd, str) else " ".join(cmd)
    env, directory = dict(env or os.environ), str(work_dir or os.getcwd())
    output = stand_ins.answer(cmd.strip(), env)
    if output is None:
        if env not in now["environments"]:
            now["environments"].append(env)
        where = {"part": now["part"], "step": now["step"], "directory": directory}
        details = {"environment": now["environments"].index(env), "stdin": stdin, "hidden": options.get("hidden")}
        now["commands"].append({**where, "text": cmd, **details})
    return run.RunShellCmdResult(cmd, 0, output or "", "", directory, None, None, None, None, None)


def pre_easyblock_hook(block):
    end_hook()
    now.update(
        block=id(block),
        file=Path(block.cfg.path).name,
        part="",
        step="",
        commands=[],
        environments=[],
        modules=[],
        errors=[],
        easyblock=type(block).__name__,
    )
    sys.stdout = io.StringIO()


def _hook_before(step):
    def hook(block):
        now["step"] = step
        if id(block) == now["block"]:
            now.update(part="", prefix=block.installdir, build_dir=block.builddir)
        else:
            now["part"] = block.name
        if step == "sanitycheck":
            _load_own_module(block)

    return hook


globals().update({f"pre_{step}_hook": _hook_before(step) for step in _STEPS.split()})


def _extract(path, into, cmd=None, extra_options=None, change_into_dir=False, **options):
    before = os.getcwd()
    stand_ins.unpack(Path(path).name, into)
    os.chdir(into)
    if cmd:
        _record_command(cmd % path)
    top = filetools.find_base_dir()
    if now["step"] == "extensions":
        stand_ins.make_start_dir(top, now["start_dir"], now["build_dir"])
    os.chdir(top if change_into_dir else before)
    return top


def _remove_directory(path):
    """Only of those that the dry run has made for itself. A recipe's next round starts in an empty one."""
    if "/__ROOT__/" in str(path):
        shutil.rmtree(path, ignore_errors=True)


def _load_own_module(block):
    name = stand_ins.variable_name(block.name)
    os.environ.update({f"EBROOT{name}": block.installdir, f"EBVERSION{name}": block.version})
    os.environ["LOADEDMODULES"] = f"{os.environ.get('LOADEDMODULES', '')}:{block.short_mod_name}".lstrip(":")


def _enter_start_dir(block):
    """A dry run would make up a directory."""
    top = (block.src and block.src[0].get("finalpath")) or block.builddir
    stand_ins.make_start_dir(top, block.cfg["start_dir"], block.builddir)
    block.dry_run = False
    try:
        _real_start(block)
    finally:
        block.dry_run = True


def post_prepare_hook(block):
    if id(block) == now["block"]:
        now["prepared"] = dict(os.environ)


def post_extensions_hook(block):
    """A dry run makes each extension's object and stops there. A real one starts each afresh."""
    for extension in block.ext_instances:
        os.chdir(block.orig_workdir)
        _set_environment(now["prepared"])
        _load_own_module(block)
        extension.dry_run = False
        with _going_on(extension.name):
            now["start_dir"] = extension.cfg["start_dir"]
            for substep in ("pre_install_extension", "install_extension", "post_install_extension"):
                extension.install_extension_substep(substep)
        extension.dry_run = True
    if block.ext_instances:
        _set_environment(now["prepared"])


def pre_cleanup_hook(block):
    """Nor does it check them, or run the scripts in `tests`."""
    if "sanitycheck" in block.cfg["skipsteps"]:
        return
    now["step"] = "sanitycheck"
    print("checking extensions... [DRY RUN]")  # noqa: T201
    with _going_on(""):
        if block.ext_instances:
            block._sanity_check_step_extensions()
        for script in block.cfg["tests"]:
            _record_command(script)


def _set_environment(env):
    for name in os.environ.keys() - env.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in env.items() if os.environ.get(name) != value})


@contextlib.contextmanager
def _going_on(part):
    now["part"] = part
    try:
        yield
    except Exception as error:
        now["errors"].append([part, now["step"], str(error)])
    now["part"] = ""


def module_write_hook(block, path, text):
    now["modules"].append([path, text])


def post_package_hook(block):
    """The last hook that a dry run calls for a recipe."""
    end_hook()


def end_hook():
    if not now:
        return
    now["output"], sys.stdout = sys.stdout.getvalue(), _real_stdout
    draft = ANSWERS / "draft"
    draft.write_bytes(gzip.compress(json.dumps(now).encode(), 1))
    draft.rename(ANSWERS / f"{now['file']}.json.gz")
    now.clear()
