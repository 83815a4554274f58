"""One prefix for all these tests. It and its binary cache stay, so that the suite can stop and go on."""

import os
from pathlib import Path

import pytest
from support.derived import FILTERED, HOST, write_recipes
from support.easybuild import CORPUS
from support.sandbox import OFFLINE, ROOT, Sandbox


class Site(Sandbox):
    def build(self, recipe):
        """Without a network, since some packages' own tests try one."""
        self("fetch", f"{recipe}.eb")
        results = self.results("install", f"{recipe}.eb", through=OFFLINE)
        self("cache", "push", f"{recipe}.eb")
        return results

    def run(self, modules, script, **files):
        for name, text in files.items():
            (self.cwd / name.replace("_", ".")).write_text(text)
        return self.shell(f"set -e -o pipefail; module load {modules}; {script}", through=OFFLINE)


@pytest.fixture(scope="session")
def site():
    top = Path(os.environ.get("KEEP", ROOT / ".venv" / "toolchain"))
    site = Site(top)
    write_recipes(top / "recipes")
    site.reach_registries()
    site.env |= {
        "BT_ROBOT_PATHS": f"{top / 'recipes'}:{CORPUS}",
        "BT_BINARY_CACHE": str(top / "cache"),
        "BT_ORIGINS": "apt,pip,conda",
        "BT_USE_HOST": HOST,
        "BT_FILTER_DEPS": FILTERED,
        "BT_PARALLEL": None,
        "BT_SANDBOX_ALLOW": None,
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    }
    yield site
    site.close()
