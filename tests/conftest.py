import os
import socket
import threading
from pathlib import Path

import factories
import matplotlib
import pytest
from huggingface_hub import constants, hf_api
from hypothesis import settings
from mock_hub import URL_TEMPLATE, MockHub
from transformers.utils import hub as transformers_hub

import emoprobe
from emoprobe.run_scripts.cli import main
from emoprobe.training import train

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
matplotlib.use("agg")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def temporary_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMOPROBE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def corpora():
    directory = os.environ.get("EMOPROBE_DATA")
    if not directory:
        pytest.skip("EMOPROBE_DATA does not name the directory of real corpora")
    return Path(directory)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return factories.save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, encoder):
    """The directory of a single-label model of the ten synthetic labels."""
    directory = tmp_path_factory.mktemp("models") / "trained"
    settings = factories.FAST_SETTINGS | {
        "num_train_epochs": 6,
        "head_learning_rate": 2e-3,
        "learning_rate": 1e-2,
    }
    train(
        factories.build_corpus(500),
        directory,
        test=factories.build_corpus(100, seed=1),
        encoder=encoder,
        **settings,
    )
    return directory


@pytest.fixture(scope="session")
def multi_label(tmp_path_factory, encoder):
    directory = tmp_path_factory.mktemp("models") / "multi"
    settings = factories.FAST_SETTINGS | {"num_train_epochs": 5, "head_learning_rate": 5e-3}
    train(factories.build_corpus(500, max_labels=2), directory, encoder=encoder, **settings)
    return directory


@pytest.fixture(scope="session")
def with_readouts(tmp_path_factory, encoder):
    """A model that also learned `neutral` and PAD, partly from a table with no labels."""
    directory = tmp_path_factory.mktemp("models") / "readouts"
    settings = factories.FAST_SETTINGS | {
        "num_train_epochs": 8,
        "head_learning_rate": 5e-3,
        "lora_rank": 4,
    }
    train(
        factories.add_ratings(factories.build_corpus(500)),
        directory,
        readouts=["neutral", "pleasure", "arousal", "dominance"],
        extra=[factories.build_neutral_table(300)],
        encoder=encoder,
        learning_rate=1e-2,
        **settings,
    )
    return directory


@pytest.fixture(scope="session")
def nbsvm(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models") / "nbsvm"
    train(factories.build_corpus(300, max_labels=2), directory, recipe="nbsvm")
    return directory


@pytest.fixture(scope="session")
def pipe(trained):
    return emoprobe.load(trained)


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and returns what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        try:
            returned = main(list(map(str, arguments)))
        except SystemExit as stop:
            returned = stop.code
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = MockHub()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    for shared_client in (hf_api.api, transformers_hub.hf_api()):  # these keep their endpoint
        monkeypatch.setattr(shared_client, "endpoint", server.url)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no-token"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + URL_TEMPLATE)
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def no_network(monkeypatch):
    attempts = []

    def reject_connection(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network in this test")

    monkeypatch.setattr(socket, "getaddrinfo", reject_connection)
    monkeypatch.setattr(socket.socket, "connect", reject_connection)
    yield
    assert not attempts
