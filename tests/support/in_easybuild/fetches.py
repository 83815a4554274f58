"""Where EasyBuild looks for each file of each recipe. This program is run by EasyBuild's own Python.

It reads paths of recipes from standard input, and prints a line of JSON for each. One process serves them all, through
EasyBuild's interface for use as a library. What EasyBuild does is seen from outside it: in the paths that it asks the
standard library about, the addresses that it opens, and the `git clone` that it starts. Every address answers 404.
"""

import contextlib
import inspect
import io
import json
import logging
import os
import shlex
import subprocess
import sys
import time
import urllib.error
import urllib.request

from easybuild.framework.easyblock import EasyBlock
from easybuild.framework.easyconfig.easyconfig import EasyConfig, get_easyblock_class
from easybuild.tools.options import set_up_configuration

files, paths, addresses = [], [], []
is_file, start, obtain = os.path.isfile, subprocess.Popen.__init__, EasyBlock.obtain_file


def watched_is_file(path):
    paths.append(os.fspath(path))
    return is_file(path)


def watched_open(opener, request, *arguments, **options):
    addresses.append(getattr(request, "full_url", request))
    raise urllib.error.HTTPError(addresses[-1], 404, "Not Found", {}, None)


def watched_start(process, command, *arguments, **options):
    if " clone " in command:
        addresses.append(next(word for word in shlex.split(command) if word.endswith(".git")))
        raise FileNotFoundError(command)
    start(process, command, *arguments, **options)


def obtain_or_go_on(build, filename, *arguments, **options):
    """EasyBuild stops at the first file that it cannot get, so it is handed any file instead."""
    if filename == "checksums.json":
        return obtain(build, filename, *arguments, **options)
    paths.clear()
    addresses.clear()
    found = None
    with contextlib.suppress(Exception):
        found = obtain(build, filename, *arguments, **options)
    in_source_path = [path.removeprefix(f"{SOURCE_PATH}/") for path in paths if path.startswith(f"{SOURCE_PATH}/")]
    files.append({"name": filename, "found": found, "paths": in_source_path, "addresses": list(addresses)})
    return found or __file__


def frame_without_text(frame, context=1):
    """Each of EasyBuild's errors looks up the text of the whole stack, which would be most of the run's time."""
    return inspect.Traceback(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name, None, None)


def files_of(path):
    files.clear()
    recipe = EasyConfig(path, validate=False)
    recipe["source_deps"] = []  # EasyBuild would want their modules first.
    build = get_easyblock_class(recipe["easyblock"], name=recipe["name"])(recipe)
    try:
        build.update_config_template_run_step()
        build.fetch_step(skip_checksums=True)
    finally:
        build.close_log()
    return files


SOURCE_PATH, CORPUS = sys.argv[1:]
os.environ.setdefault("USER", "nobody")  # NWChem's easyblock needs one.
# Without the last option, EasyBuild names no address of a package with licence terms. Nothing is downloaded.
FOLDERS = [f"--sourcepath={SOURCE_PATH}", f"--sourcepath-data={SOURCE_PATH}", f"--robot-paths={CORPUS}"]
set_up_configuration(["--fetch", *FOLDERS, "--accept-eula-for=.*"], silent=True)
logging.disable()
EasyBlock.obtain_file = obtain_or_go_on
os.path.isfile = watched_is_file
urllib.request.OpenerDirector.open = watched_open
subprocess.Popen.__init__ = watched_start
inspect.getframeinfo = frame_without_text
time.sleep = lambda seconds: None
for recipe_path in sys.stdin.read().splitlines():
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            answer = {"files": files_of(recipe_path)}
    except Exception as error:
        answer = {"error": str(error)}
    sys.stdout.write(json.dumps({"recipe": recipe_path, **answer}) + "\n")
