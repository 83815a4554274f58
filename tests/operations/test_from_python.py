"""An install needs no command line."""

import pytest
from support.linked import library, program, says

from buildtool.base.errors import UsageError
from buildtool.operations.install import install
from buildtool.operations.observer import Observer
from buildtool.operations.request import InstallRequest
from buildtool.operations.workspace import open_workspace
from buildtool.settings.reading import read_settings


class Listener(Observer):
    def __init__(self):
        self.heard = []

    def say(self, message):
        self.heard.append(message)


def results(record):
    return {entry.outcome.module: entry.outcome.result for entry in record.entries}


def test_an_install_takes_a_workspace_and_a_request_and_prints_nothing(bt, capfd):
    word, app, listener = library(bt), program(bt), Listener()
    with open_workspace(read_settings({"parallel": "1"}, bt.env), listener) as workspace:
        record = install(workspace, InstallRequest(recipes=(str(app),)), listener)
        assert (results(record), record.status, says(bt)) == ({"word/1.0": "built", "app/1.0": "built"}, 0, "one")
        assert results(install(workspace, InstallRequest(recipes=(str(app),)), listener)) == {"app/1.0": "present"}
        install(workspace, InstallRequest(recipes=(str(word),), rebuild=True), listener)
        assert "now outdated: app/1.0" in listener.heard[-1]
        with pytest.raises(UsageError, match="no recipe for absent"):
            install(workspace, InstallRequest(recipes=(str(bt.recipe(dependencies=[("absent", "1.0")])),)), listener)
    assert capfd.readouterr() == ("", "")
