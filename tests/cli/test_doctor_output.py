def test_doctor_says_what_to_do(bt):
    assert "problem" not in bt("doctor").stdout
    said = bt("doctor", "--use-host=Nothing", "--robot-paths=/no/where", env={"PATH": str(bt.home)}, status=2).stdout
    for part in ("PATH has no gcc", "The host has no Nothing", "/no/where is not a directory", "problem  compiler"):
        assert part in said
