import os

from support.sandbox import as_user

ANN, BEN = 4242, 4243


def test_another_user_can_list_verify_and_run_an_install(bt):
    os.chown(bt.prefix, ANN, ANN)
    bt("install", bt.package(), through=as_user(ANN))
    assert bt("verify", through=as_user(BEN)).stdout == "hello/1.0: intact\n"
    assert bt.shell('eval "$(bt env hello)" && hello', through=as_user(BEN)) == "hello\n"
