"""The parameters that every recipe may set. An easyblock adds its own."""

from collections.abc import Callable
from typing import Any, NamedTuple

from buildtool.node.quantities import MEMORY
from buildtool.recipes import value_types
from buildtool.recipes.value_types import COUNT, DICTIONARY, FLAG, LIST, TEXT, TEXT_OR_TEXTS, TEXTS, Shape


class Parameter(NamedTuple):
    """Something that a recipe may set: its type, its default and its help text."""

    shape: Shape
    default: Any
    help: str
    affects_install: bool = True
    """Whether a new value makes an existing install outdated."""
    implemented: bool = True
    inherited: bool = True
    """Whether the recipe's value holds for its components and extensions too."""
    as_source: Callable[[Any], dict[str, Any] | None] | None = None
    """A function that turns an entry of a list of sources into a dictionary as in `sources`, or None to skip it.

    The dictionary may also have `checksum`, or `crate` with a name and a version. For an entry that is malformed,
    it raises a ValueError that says what to write.
    """
    resolved_from: str = ""
    """The parameter with the requirements from which `bt checksums` writes this list of wheels."""

    def as_meant(self, value: Any) -> Any:
        """The value, with a quoted 'True' read as a flag. A quoted 'False' is refused: to EasyBuild it is true."""
        return True if self.shape is FLAG and value in ("True", "true") else value


UNIMPLEMENTED = Parameter(value_types.ANYTHING, None, "", implemented=False)
"""A parameter that EasyBuild knows and `bt` does not act on. Any value but its default is a problem in the plan."""

MANDATORY = ("name", "version", "homepage", "description", "toolchain")
BT_PARAMETERS = ("needs", "trials", "googletest")
"""The parameters that bt has and EasyBuild lacks."""
STEPS = ("extract", "patch", "configure", "build", "test", "install", "extensions", "postproc", "sanitycheck")
OPTION_STEPS = ("config", "build", "test", "install")
STEP_OPTIONS = tuple(f"{pre}{step}opts" for step in OPTION_STEPS for pre in ("pre", ""))
OF_THE_MODULE = (
    *("modextrapaths", "modextravars", "modaliases"),
    *("sanity_check_paths", "sanity_check_commands", "enhance_sanity_check"),
)
"""The parameters that `--module-only` brings up to date."""

_ALTERNATIVES = value_types.list_of("a list of texts, with a tuple for alternatives", TEXT_OR_TEXTS)
_PLAIN_VALUE = value_types.either(TEXT, COUNT)
_VALUE = value_types.either(
    _PLAIN_VALUE, value_types.record({"value": _PLAIN_VALUE, "pushenv": FLAG, "resolve_env_vars": FLAG}, "value")
)
_PATH_OPTIONS = {"paths": TEXT_OR_TEXTS, "delimiter": value_types.matching("a character", "[ -~]"), "prepend": FLAG}
_PATHS = value_types.either(
    TEXT_OR_TEXTS,
    Shape(
        "{'paths': ..., 'delimiter': ..., 'prepend': ...}",
        lambda spec: (
            isinstance(spec, dict)
            and "paths" in spec
            and all(
                key == "var_type" or (key in _PATH_OPTIONS and _PATH_OPTIONS[key].accepts(spec[key])) for key in spec
            )
        ),
    ),
)
_CHECKED_PATH = value_types.either(
    TEXT_OR_TEXTS,
    value_types.dictionary_of("paths by architecture", TEXT, value_types.either(TEXT_OR_TEXTS, value_types.NOTHING)),
)
_NEEDS = value_types.record(
    {
        "gpus": COUNT,
        "compute_capability": value_types.matching("a compute capability such as '8.0'", r"\d+\.\d"),
        "memory": value_types.matching("an amount such as '16G'", MEMORY),
        "cpu_features": TEXTS,
        "architectures": TEXTS,
        "infiniband": FLAG,
    }
)
_TRIAL = {
    "name": TEXT,
    "command": TEXT,
    "needs": _NEEDS,
    "seconds": COUNT,
    "figure": TEXT,
    "unit": TEXT,
    "on_request": FLAG,
}


def _note(shape: Shape, help: str) -> Parameter:
    """A parameter without a default, whose change makes no install outdated."""
    return Parameter(shape, None, help, affects_install=False)


PARAMETERS: dict[str, Parameter] = {
    "name": Parameter(TEXT, None, "The software's name."),
    "version": Parameter(TEXT, None, "Its version."),
    "versionprefix": Parameter(TEXT, "", "Text before the version in the module's name."),
    "versionsuffix": Parameter(TEXT, "", "Text after the version and toolchain in the module's name."),
    "toolchain": Parameter(DICTIONARY, None, "`SYSTEM`, or `{'name': ..., 'version': ...}`."),
    "toolchainopts": Parameter(DICTIONARY, {}, "Compiler options. The system toolchain has none."),
    "easyblock": Parameter(TEXT, None, "The easyblock that builds it; `EB_<name>` if not given."),
    "description": _note(TEXT, "What the software does, for `module help`."),
    "homepage": _note(TEXT_OR_TEXTS, "Its web page."),
    "whatis": _note(TEXTS, "Lines for `module whatis`, in place of the description and homepage."),
    "usage": _note(TEXT, "A section of `module help`."),
    "examples": _note(TEXT, "A section of `module help`."),
    "citing": _note(TEXT_OR_TEXTS, "A section of `module help`."),
    "docurls": _note(TEXT_OR_TEXTS, "Addresses of its documentation, for `module help`."),
    "docpaths": _note(TEXT_OR_TEXTS, "Its documentation in the install, for `module help`."),
    "site_contacts": _note(TEXT_OR_TEXTS, "Whom to ask at the site, for `module help`."),
    "upstream_contacts": _note(TEXT_OR_TEXTS, "Whom to ask upstream, for `module help`."),
    "software_license": _note(TEXT, "Its licence."),
    "software_license_urls": _note(TEXT_OR_TEXTS, "Where to read the licence."),
    "sources": Parameter(LIST, (), "File names, or dictionaries that say how to get each."),
    "data_sources": Parameter(LIST, (), "The `sources` of a data set."),
    "source_deps": Parameter(LIST, (), "`git-lfs`, if its git sources have large files. It is taken from PATH."),
    "source_urls": Parameter(LIST, (), "Where upstream keeps the files.", affects_install=False),
    "checksums": Parameter(LIST, (), "SHA-256 of each source, then of each patch. A tuple lists alternatives."),
    "patches": Parameter(LIST, (), "Patches, or `(file, level)`, `(file, directory)`."),
    "github_account": _note(TEXT, "The account in `GITHUB_SOURCE`; the name in lower case if not given."),
    "bitbucket_account": _note(TEXT, "The account in `BITBUCKET_SOURCE`."),
    "download_instructions": _note(TEXT, "Shown when a source cannot be had."),
    "unpack_options": Parameter(TEXT, "", "More options for `tar`."),
    "start_dir": Parameter(TEXT, None, "Where to build, relative to the first unpacked source."),
    "dependencies": Parameter(LIST, (), "Needed to build and to run: `(name, version[, suffix[, toolchain]])`."),
    "builddependencies": Parameter(LIST, (), "Needed only to build."),
    "osdependencies": Parameter(_ALTERNATIVES, (), "OS packages or programs it needs.", affects_install=False),
    **{
        name: Parameter(TEXT_OR_TEXTS, "", f"Shell text {side} the {step} command. A list means one build each.")
        for step in OPTION_STEPS
        for name, side in ((f"pre{step}opts", "before"), (f"{step}opts", "after"))
    },
    "runtest": Parameter(value_types.either(TEXT, FLAG), None, "The make target that runs its tests."),
    "maxparallel": _note(COUNT, "The most jobs that its build can stand."),
    "skipsteps": Parameter(TEXTS, (), f"Steps to leave out: {', '.join(STEPS)}."),
    "unwanted_env_vars": Parameter(TEXTS, (), "Variables to unset for the build."),
    "postinstallcmds": Parameter(TEXTS, (), "Commands to run after the install step."),
    "postinstallpatches": Parameter(LIST, (), "Patches for the installed files."),
    "postinstallmsgs": _note(TEXTS, "Shown after the install step."),
    "build_info_msg": _note(TEXT, "Shown when the build starts."),
    **{
        f"fix_{language}_shebang_for": Parameter(
            TEXT_OR_TEXTS, (), f"Globs of installed scripts that are to run the `{language}` on PATH."
        )
        for language in ("bash", "perl", "python")
    },
    "buildininstalldir": Parameter(FLAG, False, "Unpack and build in the prefix."),
    "dontcreateinstalldir": Parameter(FLAG, False, "The install step makes the prefix itself."),
    "keepsymlinks": Parameter(FLAG, True, "Copy links as links."),
    "allow_system_deps": Parameter(
        value_types.list_of("a list of (name, version)", TEXTS), (), "Packages to take from the host."
    ),
    "cuda_compute_capabilities": Parameter(TEXT_OR_TEXTS, (), "The GPUs to build for, where no setting says."),
    "exts_list": Parameter(LIST, (), "Extensions to install after it: `(name, version[, options])`."),
    "exts_defaultclass": Parameter(TEXT, None, "The easyblock of the extensions."),
    "exts_classmap": Parameter(value_types.dictionary_of("easyblocks by name", TEXT, TEXT), {}, "That of single ones."),
    "exts_default_options": Parameter(DICTIONARY, {}, "Options for every extension."),
    "exts_filter": Parameter(
        value_types.list_of("(command, input)", value_types.either(TEXT, value_types.NOTHING)),
        None,
        "A command and its input, which succeed if the extension `%(ext_name)s` is installed.",
    ),
    "exts_download_dep_fail": _note(FLAG, "No effect: pip is never allowed to download."),
    "tests": Parameter(LIST, (), "Programs to run after the sanity check: by full path, or beside the recipe."),
    "needs": Parameter(_NEEDS, {}, "What it needs of the node to be built.", affects_install=False),
    "trials": Parameter(
        value_types.list_of(
            "a list of dictionaries with 'name' and 'command'", value_types.record(_TRIAL, "name", "command")
        ),
        (),
        "Named checks for the report, which are skipped where the node lacks what they need.",
        affects_install=False,
    ),
    "googletest": Parameter(
        value_types.record({"program": TEXT, "filter": TEXT, "seconds": COUNT}, "program"),
        None,
        "A googletest program to run in the test step, shared among the job slots.",
    ),
    "license_file": Parameter(TEXT, None, "The licence file, for an easyblock that needs one."),
    "license_server": Parameter(TEXT, None, "The licence server, likewise."),
    "license_server_port": Parameter(_PLAIN_VALUE, None, "Its port."),
    "key": Parameter(TEXT, None, "The installation key, likewise."),
    "cleanupoldbuild": _note(FLAG, "No effect: a build starts in an empty directory."),
    "cleanupoldinstall": _note(FLAG, "No effect: a replaced install is kept until `bt clean`."),
    "accept_eula": _note(FLAG, "The site accepts its licence terms."),
    "cuda_sanity_ignore_files": _note(TEXTS, "Installed files whose device code is not checked."),
    "skip_mod_files_sanity_check": _note(FLAG, "No effect: bt does not look for Fortran modules."),
    "check_readelf_rpath": _note(FLAG, "False leaves the installed binaries unchecked."),
    "bin_lib_subdirs": _note(TEXTS, "More directories with binaries to check."),
    "sanity_check_paths": Parameter(
        value_types.dictionary_of(
            "{'files': [...], 'dirs': [...]}",
            value_types.one_of("files", "dirs"),
            value_types.list_of("paths", _CHECKED_PATH),
        ),
        None,
        "Files, and directories with content, that the install must have. A tuple lists alternatives.",
    ),
    "sanity_check_commands": Parameter(
        value_types.list_of("a list of commands", value_types.either(TEXT_OR_TEXTS, FLAG)),
        (),
        "Commands that must succeed with the module loaded.",
    ),
    "enhance_sanity_check": Parameter(FLAG, False, "Add these checks to the easyblock's instead of replacing them."),
    "moduleclass": Parameter(value_types.PATH_PART, "base", "The module's category.", affects_install=False),
    "modextrapaths": Parameter(
        value_types.dictionary_of("a dictionary from variables to paths", value_types.VARIABLE, _PATHS),
        {},
        "More paths in the install for the module to prepend; the last of a list comes first.",
    ),
    "modextravars": Parameter(
        value_types.dictionary_of("a dictionary from variables to texts", value_types.VARIABLE, _VALUE),
        {},
        "More variables for the module to set, in which `$NAME` is expanded. "
        "A value may be `{'value': ..., 'pushenv': True, 'resolve_env_vars': False}`.",
    ),
    "modaliases": Parameter(
        value_types.dictionary_of(
            "a dictionary from names to commands", value_types.matching("a name", r"\w[\w.+-]*"), TEXT
        ),
        {},
        "Shell aliases for the module to set.",
    ),
    "modloadmsg": _note(TEXT, "Shown when the module is loaded."),
    "modunloadmsg": _note(TEXT, "Shown when it is unloaded."),
    "modluafooter": _note(TEXT, "Lua code for the end of the module file."),
    "modtclfooter": _note(TEXT, "Tcl code for the end of the module file."),
    "easybuild_version": _note(TEXT, "Written by EasyBuild into the recipes it archives; no effect."),
    "buildstats": _note(LIST, "Written by EasyBuild into the recipes it archives; no effect."),
    **dict.fromkeys(
        """
        amdgcn_capabilities banned_linked_shared_libs block
        deprecated extension_name exts_formatter group hidden hiddendependencies
        include_modpath_extensions keeppreviousinstall
        modaltsoftname moddependpaths module_depends_on module_only module_search_path_headers moduleforceunload
        moduleloadnoconflict multi_deps multi_deps_load_default onlytcmod recursive_module_unload
        required_linked_shared_libs skip stop
        """.split(),  # noqa: SIM905
        UNIMPLEMENTED,
    ),
}

OWN_OPTIONS = {name: PARAMETERS[name]._replace(inherited=False) for name in (*STEP_OPTIONS, "runtest")}
"""The step options for the easyblock of a language, declared so that its extensions do not inherit them."""

ALTERNATIVE_NAMES = {
    **{
        name: name.replace("_", "")
        for name in """
        build_in_install_dir build_opts build_stats doc_paths doc_urls install_opts keep_previous_install
        max_parallel post_install_cmds post_install_msgs post_install_patches pre_build_opts pre_install_opts
        pre_test_opts run_test skip_steps test_opts toolchain_opts version_prefix version_suffix
        """.split()  # noqa: SIM905
    },
    # EasyBuild takes a name that starts with an underscore for a variable, so it can still read such a recipe.
    **{f"_bt_{name}": name for name in BT_PARAMETERS},
    "build_deps": "builddependencies",
    "configure_opts": "configopts",
    "deps": "dependencies",
    "env_mod_aliases": "modaliases",
    "env_mod_category": "moduleclass",
    "env_mod_extra_paths": "modextrapaths",
    "env_mod_extra_vars": "modextravars",
    "env_mod_load_msg": "modloadmsg",
    "env_mod_lua_footer": "modluafooter",
    "env_mod_tcl_footer": "modtclfooter",
    "env_mod_unload_msg": "modunloadmsg",
    "do_not_create_install_dir": "dontcreateinstalldir",
    "exts_class_map": "exts_classmap",
    "exts_default_class": "exts_defaultclass",
    "exts_default_opts": "exts_default_options",
    "keep_symlinks": "keepsymlinks",
    "os_deps": "osdependencies",
    "pre_configure_opts": "preconfigopts",
    "sanity_check_cmds": "sanity_check_commands",
    "unpack_opts": "unpack_options",
}
"""The second spellings that EasyBuild 5 accepts."""
