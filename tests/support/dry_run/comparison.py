"""The differences between what EasyBuild and bt would do with one recipe, a line for each."""

import difflib
import os
import re
from collections import Counter
from fnmatch import fnmatchcase

from support.dry_run import spellings

_OF_THE_RUN = re.compile(
    r"(EASYBUILD|BT|DRY_RUN|LMOD|XDG_CONFIG|__LMOD)_.*|EB_PYTHON|LOADEDMODULES|MODULEPATH|MAKEFLAGS|CARGO_MAKEFLAGS"
    r"|HOME|RUSTUP_HOME|PWD|OLDPWD|SHLVL|_|TMP|TEMP|TMPDIR|EB_SCRIPT_PATH|FANCYLOGGER_.*|___EASYBUILD___"
)
"""The variables that differ between any two runs, or that only steer one of the tools."""
_SITE = re.compile(r"<prefix>/lib/python[\d.]+/site-packages")
_TEXTS = ("help", "whatis")


def differences(theirs, ours):
    """Both are a `Meaning`."""
    found = [*_of_commands(theirs, ours), *_of_requirements(theirs, ours), *_of_modules(theirs, ours)]
    return list(dict.fromkeys(found))


def _only(theirs, ours):
    """Each item that just one has, after the name of that tool."""
    for tool, one, other in (("EasyBuild", theirs, ours), ("bt", ours, theirs)):
        yield from ((tool, item) for item in Counter(one) - Counter(other))


def _is_cut_short(meaning, part, step):
    """Whether a step has failed for lack of a file, so that its later commands are not known."""
    steps = {step, "extensions", "install"} if part else {step}
    return any((each, one) in meaning.errors for each in {"", part} for one in steps)


def _of_commands(theirs, ours):
    for (part, step), message in ours.errors.items():
        if not _is_cut_short(theirs, part, step):
            yield f"{step}: bt fails: {message.partition(chr(10))[0]}"
    # A real run loads the package's own module for its extensions, and a dry run does not.
    own = {words[0] for verb, *words in ours.module if verb == "setenv"}
    compared = []
    for part in dict.fromkeys([*theirs.commands, *ours.commands]):
        for their, our in _paired(*(list(spellings.plain(side.commands.get(part, ()))) for side in (theirs, ours))):
            if not (their and our):
                tool, command, other = ("EasyBuild", their, ours) if their else ("bt", our, theirs)
                if not _is_cut_short(other, part, command.step):
                    yield f"{command.step}: only {tool} runs {' '.join([command.program, *command.words])}"
                continue
            yield from (f"{our.step}: {our.program}: {text}" for text in _of_one_command(their, our, part))
            if our.step not in ("extract", "patch") and (their.env, our.env) not in compared:
                compared.append((their.env, our.env))
                yield from (f"variables: {text}" for text in _of_variables(their.env, our.env, own, part))


def _paired(theirs, ours):
    """Commands of the same kind side by side, and any other beside None. The order of checks does not count."""
    one, other = ({each[:4]: each for each in side if each.step == "sanitycheck"} for side in (theirs, ours))
    yield from ((one.get(key), other.get(key)) for key in one | other if not (key in one and key in other))
    theirs, ours = ([each for each in side if each.step != "sanitycheck"] for side in (theirs, ours))
    matcher = difflib.SequenceMatcher(None, list(map(_kind, theirs)), list(map(_kind, ours)), autojunk=False)
    for kind, start, end, our_start, our_end in matcher.get_opcodes():
        if kind == "equal":
            yield from zip(theirs[start:end], ours[our_start:our_end], strict=True)
        else:
            yield from ((each, None) for each in theirs[start:end])
            yield from ((None, each) for each in ours[our_start:our_end])


def _kind(command):
    return command.program, command.words if command.program == "patch" else "install" in command.words


def _of_one_command(theirs, ours, part):
    if theirs.step != ours.step and not part:
        yield f"EasyBuild runs it in the {theirs.step} step"
    if theirs.directory != ours.directory and theirs.directory and ours.directory:
        yield f"directory {theirs.directory} in EasyBuild, {ours.directory} in bt"
    if theirs.jobs != ours.jobs:
        kind = " for a Perl module" if "PERL_MM_USE_DEFAULT" in ours.env else ""
        yield f"jobs {theirs.jobs} in EasyBuild, {ours.jobs} in bt{kind}"
    if theirs.words != ours.words:
        one, other = spellings.effective(theirs, ours.words), spellings.effective(ours, theirs.words)
        lone = list(_only(one, other))
        yield from (f"only {tool} passes {word}" for tool, word in lone)
        one, other = (" ".join(word for word in side if not re.match(r"-|\w+=", word)) for side in (one, other))
        if not lone and one != other:
            yield f"order {one} in EasyBuild, {other} in bt"


def _of_variables(theirs, ours, own, part):
    for variable in sorted({name for name, _ in theirs.items() ^ ours.items()}):
        if _OF_THE_RUN.fullmatch(variable) or variable in own:
            continue
        one, other = spellings.items_of(variable, theirs), spellings.items_of(variable, ours)
        if part:  # The paths of that module, too.
            other = [item for item in other if item in one or not item.startswith("<prefix>")]
        if bool(one) != bool(other):
            yield f"only {'EasyBuild' if one else 'bt'} sets {variable}={' '.join(one or other)}"
        elif lone := list(_only(one, other)):
            yield from (f"only {tool} has {item} in {variable}" for tool, item in lone)
        elif one != other:
            yield f"{variable} is in another order"


def _of_requirements(theirs, ours):
    if ("", "sanitycheck") not in theirs.errors:
        yield from (f"sanitycheck: only {tool} wants {item}" for tool, item in _only(theirs.required, ours.required))


def _of_modules(theirs, ours):
    if ("", "module") in theirs.errors:
        return
    one, other = _effects(theirs.module), _effects(ours.module)
    for key in one | other:
        if "_path " in key and key in other:
            other[key] = list(dict.fromkeys(_candidate_for(entry, one.get(key, ())) for entry in other[key]))
        if key == "prepend_path PYTHONPATH":  # EasyBuild adds this one where it exists, which a dry run cannot know.
            other[key] = [each for each in other.get(key, ()) if each in one.get(key, ()) or not _SITE.fullmatch(each)]
        lone = list(_only(one.get(key, ()), other.get(key, ())))
        if lone and key in ("extensions", "EBEXTSLIST") and _respelt(one.get(key, ())) == _respelt(other.get(key, ())):
            yield f"module: {key} has names in another spelling"
            continue
        yield from (f"module: only {tool} has {key} {item}" for tool, item in lone)
        if not lone and one.get(key, []) != other.get(key, []):
            yield f"module: {key} is in another order: {' '.join(one[key])} in EasyBuild, {' '.join(other[key])} in bt"


def _respelt(names):
    return sorted({re.sub(r"[-_.]+", "-", name).lower() for name in names})


def _candidate_for(entry, candidates):
    """A dry run leaves a pattern as it is."""
    return entry if entry in candidates else next((each for each in candidates if fnmatchcase(entry, each)), entry)


def _effects(statements):
    """What a module does to each variable, and its other calls by their names."""
    effects = {}
    for verb, *words in statements:
        if verb in ("prepend_path", "append_path"):
            if words[:2] == ["CMAKE_LIBRARY_PATH", "<prefix>/lib64"]:  # A candidate: it is a link to lib here.
                continue
            words[0] = words[0].replace("CPP_HEADERS", "CPATH")  # EasyBuild's name for it until the module is real.
            entries = effects.setdefault(f"{verb} {' '.join([words[0], *words[2:]])}", [])
            entry = re.sub(r"^<prefix>/lib64\b", "<prefix>/lib", os.path.normpath(words[1]))
            if entry not in entries:
                entries.append(entry)
        elif verb == "extensions":
            effects[verb] = words[0].split(",")
        elif verb == "setenv" and words[0].startswith("EBEXTSLIST"):
            effects["EBEXTSLIST"] = words[1].split(",")
        elif verb not in _TEXTS:
            if words[:1] == ["CPPFLAGS"]:  # To name a directory again changes nothing.
                words = dict.fromkeys(" ".join(words).split())
            effects.setdefault(verb, {})[" ".join(each.strip() for each in words)] = None
    if paths := effects.get("prepend_path PERL5LIB"):  # Perl adds the directory of its architecture below each.
        paths[:] = [each for each in paths if not ("-linux" in each and os.path.dirname(each) in paths)]
    return {
        key: list(items) if key.endswith("_on") or "_path " in key else sorted(items) for key, items in effects.items()
    }
