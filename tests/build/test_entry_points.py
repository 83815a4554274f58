from support.sandbox import write_files

PACKAGE = {
    "site_blocks.py": "from easyblocks.bundle import Bundle\nclass Own(Bundle): pass\n",
    "site_blocks-1.0.dist-info/METADATA": "Name: site_blocks\nVersion: 1.0\n",
    "site_blocks-1.0.dist-info/entry_points.txt": "[buildtool.easyblocks]\nOwn = site_blocks:Own\n",
}


def test_an_installed_package_offers_an_easyblock(bt):
    recipe = bt.recipe(easyblock="Own")
    assert "there is no easyblock Own" in bt("plan", recipe, status=2).stderr
    write_files(site := bt.top / "site", PACKAGE)
    assert bt.results("install", recipe, env={"PYTHONPATH": str(site)}) == {"demo/1.0": "built"}
