"""The different ways to say the same thing to a program, as that program's manual has them."""

import os
import re

from support.dry_run.shell_words import expanded

_LAST_WINS = re.compile(r"cmake|meson|g?make|python|.*configure")
_QUESTIONS = re.compile(
    r"cargo -q locate-project .*|rustc --print cfg|go env|flexiblas list|python -c import sys; print\(sys.path\)"
)
"""Commands that change nothing, and whose answers EasyBuild only logs or a stand-in cannot give."""
_DEFAULT_WORDS = {
    "cmake": ("-DCMAKE_MESSAGE_LOG_LEVEL=STATUS",),
    "meson": (".",),
    "patch": ("--batch", "--forward"),
    "python": ("-B", "--no-warn-script-location", "--disable-pip-version-check"),
    "go": ("-v", "-x"),
}
"""Words that repeat a program's default, or change only what it prints and asks."""
_DEFAULT_VALUES = {
    "RUSTC": "rustc",
    "RUSTDOC": "rustdoc",
    "RUSTFMT": "rustfmt",
    "PIP_REQUIRE_VIRTUALENV": "false",
    "CARGO_NET_OFFLINE": "false",
}
_SAME_CHECKS = {
    r"python -m pip show .*": lambda found: found[0].replace("_", "-"),
    r"(printf .* \|) \{ (.*) ; \}": r"\1 \2",
    r'R -q --no-save -e library\("(.*)"\)': r"printf %s\\n library(\1) | R -q --no-save",
    r"perldoc -lm (\S+)": lambda found: f"look for {re.sub('::|-', '/', found[1])}",
    r"perl -e .*-e .*\.pod.* @INC.* (\S+)": r"look for \1",
}
_IN_EACH_PREFIX = {"CMAKE_INCLUDE_PATH": "/include", "CMAKE_LIBRARY_PATH": "/lib"}
"""CMake searches these below each entry of CMAKE_PREFIX_PATH, before it reads the variables."""


def plain(commands):
    """The commands that do something, with one spelling for each thing."""
    for command in commands:
        words = [word for word in command.words if word not in _DEFAULT_WORDS.get(command.program, ())]
        is_built_already = (command.step, command.program, words) == ("test", "ninja", [])
        if not (is_built_already or _QUESTIONS.fullmatch(" ".join([command.program, *words]))):
            if command.step == "sanitycheck":
                yield _check(command, " ".join([command.program, *words]))
                continue
            spelling = _SPELLINGS.get(command.program, lambda command, words: words)
            yield command._replace(words=tuple(spelling(command, words)))


def effective(command, same):
    """Its words, without options that a later one overrides. Variables are filled in, but in words that `same` has."""
    words = [word if word in same else expanded(word, command.env) for word in command.words]
    words = [re.sub(r"(?<=[\w>])/(\./?)?$", "", " ".join(word.split())) for word in words]
    if not _LAST_WINS.fullmatch(command.program):
        return words
    return list({word.partition("=")[0]: word for word in words}.values())


def items_of(variable, env):
    """The entries of a search path or of a list of flags. Naming one again changes nothing."""
    value = env.get(variable, "")
    if value == _DEFAULT_VALUES.get(variable):
        return []
    if not variable.endswith(("PATH", "DIRS")):
        return ["1"] if value.lower() == "true" else list(dict.fromkeys(value.split()))
    searched = set()
    if variable in _IN_EACH_PREFIX:
        searched = {prefix + _IN_EACH_PREFIX[variable] for prefix in env.get("CMAKE_PREFIX_PATH", "").split(":")}
    return [
        entry for entry in dict.fromkeys(re.sub("/(:|$)", r"\1", value).split(":")) if entry and entry not in searched
    ]


def _check(command, line):
    for pattern, replacement in _SAME_CHECKS.items():
        line = re.sub(f"^{pattern}$", replacement, line)
    program, *words = line.split()
    return command._replace(program=program, words=tuple(words))


def _joined(words, *options):
    """With each of these options and its value as one word."""
    line = "\0".join(words)
    for option in options:
        line = re.sub(rf"(^|\0){option}\0", rf"\1{option}{'=' if option.startswith('--') else ''}", line)
    return line.split("\0") if line else []


def _here(command, words):
    return [command.directory if word == "." else word for word in words]


def _cmake(command, words):
    return [re.sub(r"^(-D\w+):[A-Z]+=", r"\1=", word) for word in _here(command, _joined(words, "-D", "-G"))]


def _meson(command, words):
    words = ["-Ddebug=true" if word == "--debug" else word for word in words]
    return [re.sub(r"^--([\w-]+)=", r"-D\1=", word) for word in _joined(words, "--prefix", "--buildtype", "-D")]


def _cargo(command, words):
    words = [word.replace("--release", "--profile=release") for word in words]
    return [word for word in words if word != "--profile=release" or "install" not in words]


_SPELLINGS = {
    "cmake": _cmake,
    "meson": _meson,
    "R": _here,
    "ninja": lambda command, words: _joined(words, "-C"),
    "patch": lambda command, words: [os.path.basename(word).removesuffix(".gz") for word in words],
    "python": lambda command, words: _joined(words, "--no-binary"),
    "cargo": _cargo,
    "go": lambda command, words: [word for word in _joined(words, "-p") if not re.fullmatch(r"-p\d+", word)],
}
