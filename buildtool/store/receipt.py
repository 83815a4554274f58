"""The receipt in a prefix: the truth about what is installed there."""

from pathlib import Path

from buildtool.base.digest import digest
from buildtool.base.json_record import Stored
from buildtool.node.host import HostPackage
from buildtool.recipes.extensions import Part
from buildtool.recipes.names import variable_name
from buildtool.store.environment import Environment
from buildtool.store.fingerprint import Fingerprint
from buildtool.store.layout import OWN


class Receipt(Stored):
    """The record of one install. A field that format 1 lacks is None or empty, which means unknown."""

    FORMAT = 2

    id: str
    """The id of the transaction that wrote it, by which that transaction recognises its own tree."""
    module: str
    version: str
    versionsuffix: str
    sources: dict[str, str]
    """The SHA-256 of each source and patch that was used, by its name in the recipe."""
    dependencies: tuple[str, ...]
    builddependencies: tuple[str, ...]
    environment: Environment
    hostname: str
    os: str
    cpu_target: str
    """The oldest CPU microarchitecture that can run it, as archspec names it."""
    installed_at: str
    seconds: float
    bt_version: str
    host: tuple[HostPackage, ...] = ()
    """What it took from the host in place of modules, and needs to run."""
    build_host: tuple[HostPackage, ...] = ()
    """What it took from the host only to build."""
    key: str = ""
    """Its key in a binary cache; empty if it was not built in one go."""
    extensions: tuple[str, ...] = ()
    """One entry for each extension: its name, then a digest of its version and options."""
    inputs: dict[str, str] | None = None
    """Format 1's digest of each parameter, in an install that has no fingerprint."""
    fingerprint: Fingerprint | None = None
    build: str = ""
    """The id of the build that made the files, where that is not `id`: a restore and `--skip` keep it."""
    built_at: str = ""
    """When the files were built, if that differs from `installed_at`."""
    recipe: str = ""
    """The path of the file that it was built from."""
    parts: tuple[str, ...] | None = None
    """Each component and extension, as in 'extension numpy/2.3.1'."""
    left_out: tuple[str, ...] = ()
    """The dependencies that filter-deps took out, as NAME/VERSION."""
    links: tuple[str, ...] | None = None
    """The installs whose libraries or programs its files name, whatever its recipe says of them."""
    host_libraries: tuple[str, ...] = ()
    """The libraries that its binaries find outside any install."""
    adopted: bool = False
    """Whether bt adopted an existing prefix. The files that the manifest lacks are then the package itself."""
    replaced: str = ""
    """The suffix of the hidden directory that keeps the replaced install, such as 'old'. Empty for a first install."""
    group: str = ""
    """The id that it shares with the installs that were rebuilt in one transaction with it."""
    sandbox: str = ""
    """What confined its build: isolated, isolated with network, namespaces, landlock or unconfined."""
    pull_request: str = ""
    """The pull request that its run took recipes from, as OWNER/REPOSITORY#NUMBER."""

    @property
    def build_id(self) -> str:
        return self.build or self.id

    @property
    def parameters(self) -> dict[str, str]:
        return self.fingerprint.parameters if self.fingerprint else self.inputs or {}

    @property
    def made_for(self) -> str:
        """The prefix that its files and its module name; empty for an alias of format 1, which names none."""
        if self.fingerprint:
            return self.fingerprint.prefix
        return self.environment.variables.get(f"EBROOT{variable_name(self.module.partition('/')[0])}", "")


def receipt_path(prefix: Path) -> Path:
    return prefix.joinpath(OWN, "receipt.json")


def read_receipt(prefix: Path) -> Receipt | None:
    try:
        return Receipt.read(receipt_path(prefix))
    except (FileNotFoundError, NotADirectoryError):
        return None


def extension_entry(part: Part) -> str:
    return f"{part.name} {digest([part.version, part.easyblock, sorted(part.values.items())])}"
