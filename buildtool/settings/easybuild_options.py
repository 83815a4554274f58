"""EasyBuild's options that cannot change what `bt` builds. All others that it lacks are refused by name."""

HARMLESS_FLAGS = """
    trace debug info quiet logtostdout show-progress-bar allow-use-as-root-and-accept-consequences experimental
    cleanup-builddir cleanup-tmpdir enforce-checksums module-depends-on ignore-index
    update-modules-tool-cache
""".split()  # noqa: SIM905
HARMLESS_VALUES = """
    modules-tool color output-style tmpdir tmp-logdir logfile-format repository repositorypath detect-loaded-modules
    allow-loaded-modules check-ebroot-env-vars wait-on-lock-limit wait-on-lock-interval index-max-age containerpath
    packagepath job-backend job-output-dir job-max-jobs silence-deprecation-warnings
""".split()  # noqa: SIM905
NAMING_FILES = ("config-file", "configfiles", "ignoreconfigfiles")
"""The options that name files of settings."""
