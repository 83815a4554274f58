import pytest


@pytest.mark.parametrize("query", ["ucx-1.x.eb", "ucx", "UCX/1.18.1", "Ucx-1.18.x", "UCX-1.18.1.eb", "ucx/1.x"])
def test_each_way_to_name_ucx_finds_the_shipped_recipe(bt, query):
    done = bt("show", query)
    assert done.stdout.startswith("# UCX/1.18.1,")
    assert "easyconfigs/u/UCX/UCX-1.18.1.eb" in done.stderr


def test_the_newest_match_without_a_suffix_wins_and_never_another_package(bt):
    for version in ("1.9.0", "1.10.0", "2.0.0"):
        bt.recipe("net", version)
    bt.recipe("net", "1.11.0", versionsuffix="-asan")
    bt.recipe("net-CUDA", "1.12.0")
    chosen = [bt.json("show", query)["module"] for query in ("net-1.x.eb", "net", "net-1.x-asan", "NET-cuda")]
    assert chosen == ["net/1.10.0", "net/2.0.0", "net/1.11.0-asan", "net-CUDA/1.12.0"]


def test_the_first_location_with_a_match_wins(bt):
    bt.recipe("UCX", "1.1", folder=bt.top / "site/u/UCX")
    assert bt.json("show", "ucx", "--robot-paths", bt.top / "site")["version"] == "1.1"
    bt.recipe("UCX", "1.0")
    assert bt.json("show", "ucx", "--robot-paths", bt.top / "site")["version"] == "1.0"


def test_an_unknown_name_gets_near_matches(bt):
    assert "Did you mean numactl" in bt("install", "numctl", status=2).stderr
    assert "UCX-1.18.1" in bt("install", "ucx-9.x.eb", status=2).stderr


def test_search_takes_a_regular_expression_in_any_case(bt):
    bt.recipe("libxml++")
    assert bt("search", r"^ucx-1\.18\.1\.eb").stdout.endswith("u/UCX/UCX-1.18.1.eb\n")
    assert bt.json("-S", "libxml++-1")["recipes"][0]["file"] == "libxml++-1.0.eb"
    assert "not a regular expression" in bt("search", "(", status=2).stderr
