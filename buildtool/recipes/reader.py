"""From a file to a Recipe: decode, evaluate, check the parameters, fill the templates."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from buildtool.base.diagnostics import Invalid, Place, RecipeFile
from buildtool.base.errors import did_you_mean, nearest
from buildtool.recipes import dependencies, inputs, value_types
from buildtool.recipes.declarations import Declarations, Easyblocks, own_easyblock
from buildtool.recipes.language.constants import constants
from buildtool.recipes.language.evaluator import Evaluation, evaluate
from buildtool.recipes.parameters import ALTERNATIVE_NAMES, BT_PARAMETERS, MANDATORY, Parameter
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.templates import DEPENDENCY_PREFIXES, dependency_templates, fill, package_templates

Adjust = Callable[[dict[str, Any]], None]
"""A function that changes what a recipe sets, before it is checked."""

_SURELY_A_TYPO = 0.9
_ACCOUNT = value_types.matching("an account", ".{0,200}")


def read_recipe(file: RecipeFile, easyblocks: Easyblocks, adjust: Adjust | None = None) -> Recipe:
    evaluation = evaluate(file, constants())
    if adjust:
        adjust(evaluation.values)
    return _Reader(file, evaluation).read(easyblocks)


class _Reader:
    def __init__(self, file: RecipeFile, evaluation: Evaluation) -> None:
        self._file = file
        self._evaluation = evaluation
        self._values: dict[str, Any] = {}
        self._places: dict[str, Place | None] = {}
        self._templates: dict[str, str] = {}

    def read(self, easyblocks: Easyblocks) -> Recipe:
        easyblock = self._easyblock()
        declared = easyblocks.declarations(easyblock)
        parameters = declared.parameters
        self._take_parameters(declared)
        name = self._checked("name", value_types.PATH_PART)
        self._templates |= package_templates(name, "")
        version = self._checked("version", value_types.PATH_PART)
        self._templates |= package_templates(name, version)
        self._templates |= {key: value for versions, key, value in declared.templates if re.match(versions, version)}
        # Suffixes may name a dependency's version, and a dependency may name the recipe's suffix: hence two passes.
        written = [*self._values.get("builddependencies", ()), *self._values.get("dependencies", ())]
        self._templates |= dependency_templates(self._named_versions(written))
        with self._at("toolchain"):
            toolchain = dependencies.read_toolchain(self._filled("toolchain"))
        self._templates |= {"toolchain_name": toolchain.name, "toolchain_version": toolchain.version}
        prefix = self._templates["versionprefix"] = self._checked("versionprefix", value_types.AFFIX)
        suffix = self._templates["versionsuffix"] = self._checked("versionsuffix", value_types.AFFIX)
        if prefix:
            self._checked("versionprefix", value_types.PATH_PART)
        module = self._templates["module_name"] = (
            f"{name}/{prefix}{dependencies.full_version(version, toolchain, suffix)}"
        )
        for account in ("github_account", "bitbucket_account"):
            self._templates[account] = self._checked(account, _ACCOUNT) or name.lower()
        sources, patches = inputs.read_inputs(partial(self._given, parameters), name, declared.source_lists, self._at)
        self._check_variables()
        return Recipe(
            file=self._file,
            name=name,
            version=version,
            versionsuffix=suffix,
            toolchain=toolchain,
            module=module,
            easyblock=easyblock,
            is_alias=declared.is_alias,
            easyblocks=easyblocks,
            sources=sources,
            patches=patches,
            dependencies=self._checked_dependencies("dependencies"),
            builddependencies=self._checked_dependencies("builddependencies"),
            own_defaults=declared.own_defaults,
            values=self._values,
            places=self._places,
            templates=self._templates,
        )

    def _named_versions(self, entries: list[Any]) -> Iterator[tuple[str, str]]:
        """The name and version of each dependency that has templates, such as `%(pyver)s`."""
        # A toolchain's version may name its CUDA, as in 24.9-CUDA-12.6.0.
        yield from re.findall(r"-(CUDA)-([\d.]+)", str(self._values["toolchain"].get("version")))
        for entry in entries:
            if (
                isinstance(entry, list | tuple)
                and entry
                and str(fill(entry[0], self._templates)) in DEPENDENCY_PREFIXES
            ):
                with contextlib.suppress(Invalid):  # It is reported, with its place, when the dependencies are read.
                    yield from (each[:2] for each in dependencies.read_dependencies([fill(entry[:2], self._templates)]))

    def _check_variables(self) -> None:
        for parameter in ("modextravars", "modextrapaths"):
            for written in self._values.get(parameter, ()):
                if "%" in written and not (name := fill(written, self._templates)).isidentifier():
                    place = self._file.find(written, self._places[parameter])
                    raise self._file.error(place, f"'{name}' is not a variable's name")

    def _easyblock(self) -> str:
        values = self._evaluation.values
        if isinstance(easyblock := values.get("easyblock"), str):
            return easyblock
        return own_easyblock(str(values.get("name")))

    def _take_parameters(self, declared: Declarations) -> None:
        """Tell parameters from the recipe's own variables, and check the type of each."""
        parameters = declared.parameters
        for written, value in self._evaluation.values.items():
            name, place = ALTERNATIVE_NAMES.get(written, written), self._evaluation.places.get(written)
            if name in BT_PARAMETERS and written in self._evaluation.variables and written == name:
                continue  # A variable of a recipe that was written for EasyBuild.
            if name in self._places:
                raise self._file.error(place, f"'{name}' is set under both of its spellings", "keep one")
            if name in parameters:
                self._places[name] = place
                shape, value = parameters[name].shape, parameters[name].as_meant(value)
                if value is not None:
                    if not shape.accepts(value):
                        with self._at(name):
                            shape.check(f"'{written}'", value)
                    self._values[name] = value
            elif len(name) > 1 and not name.startswith(("local_", "_")):
                may_be_meant = not declared.exists or name in self._evaluation.variables
                if not may_be_meant or _is_typo(name, parameters):
                    hint = did_you_mean(name, parameters, otherwise=f"a variable of your own is named 'local_{name}'")
                    raise self._file.error(place, f"unknown parameter '{name}'", hint)
                if name not in self._evaluation.variables:
                    self._values[name], self._places[name] = value, place
        if missing := [
            name for name in MANDATORY if name not in self._values and not (name == "homepage" and name in self._places)
        ]:
            raise self._file.error(None, f"a recipe must set {', '.join(map(repr, missing))}")

    @contextlib.contextmanager
    def _at(self, parameter: str) -> Iterator[None]:
        try:
            yield
        except Invalid as invalid:
            place = self._file.find(invalid.near, self._places.get(parameter))
            raise self._file.error(place, invalid.message, invalid.hint) from None

    def _filled(self, parameter: str) -> Any:
        return fill(self._values.get(parameter, ""), self._templates)

    def _given(self, parameters: Mapping[str, Parameter], parameter: str) -> Any:
        value = self._values.get(parameter, parameters[parameter].default if parameter in parameters else None)
        return fill(value, self._templates) if value else value

    def _checked(self, parameter: str, shape: value_types.Shape) -> str:
        if parameter not in self._values:
            return ""
        with self._at(parameter):
            return str(shape.check(f"'{parameter}'", self._filled(parameter)))

    def _checked_dependencies(self, parameter: str) -> tuple[dependencies.Dependency, ...]:
        if parameter not in self._values:
            return ()
        with self._at(parameter):
            found = dependencies.read_dependencies(self._filled(parameter))
            return tuple(dict.fromkeys(map(dependencies.check_dependency, found)))


def _is_typo(name: str, parameters: Mapping[str, Parameter]) -> bool:
    similar = [known for known in parameters if known[0] == name[0].lower() and abs(len(known) - len(name)) <= 1]
    return bool(similar and nearest(name, similar, cutoff=_SURELY_A_TYPO))
