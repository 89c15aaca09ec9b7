import hashlib
import os
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub.constants
import pytest

from tagmask.errors import InputError
from tagmask.nn import weights as loader
from tagmask.nn.dinov2 import BACKBONES, backbone_weights
from tagmask.nn.weights import Weights, WeightsUnavailableError, read_tensors


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


class Hub:
    """A repository `maker/net`, whose main branch has moved from the commit "old" to "new"."""

    def __init__(self, cache):
        self.cache, self.online, self.downloads = cache, True, []
        self.commits = {"new": "second", "old": "first"}

    def get_hf_file_metadata(self, url):
        if not self.online:
            raise ConnectionError
        commit = url.split("/")[-2].replace("main", "new")
        return SimpleNamespace(commit_hash=commit, etag=sha(self.commits[commit]), size=155_908_064)

    def list_repo_commits(self, repository):
        return [SimpleNamespace(commit_id=commit) for commit in self.commits]

    def hf_hub_download(self, repository, file, revision):
        self.downloads.append(revision)
        path = self.cache / "models--maker--net/snapshots" / revision / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.commits[revision])
        return str(path)


def new_process():
    loader._find.cache_clear()
    loader._missing.cache_clear()
    loader._failures.clear()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = Hub(tmp_path / "hub")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(hub.cache))
    for name in ("get_hf_file_metadata", "list_repo_commits", "hf_hub_download"):
        monkeypatch.setattr(huggingface_hub, name, getattr(hub, name))
    monkeypatch.delenv("TAGMASK_BACKBONE", raising=False)
    new_process()
    yield hub
    new_process()


PINNED = Weights("maker/net", "old", sha("first"), variable="TAGMASK_NET")


def test_a_timeout_of_years_is_cut_to_what_a_socket_can_wait(hub, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    PINNED.find()
    assert 60 <= huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT < 2**31 / 1000


def test_the_pinned_revision_downloads_once_with_its_size_said_and_telemetry_off(hub, caplog, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", False)
    caplog.set_level("INFO", "tagmask")
    assert PINNED.find().path.read_text() == "first"
    assert "156 MB" in caplog.text
    assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY and os.environ["HF_HUB_DISABLE_TELEMETRY"]
    hub.hf_hub_download("maker/net", "model.safetensors", "new")
    hub.online = False
    new_process()
    assert PINNED.provenance("net") == {
        "net": sha("first"),
        "net repository": "maker/net",
        "net revision": "old",
    }


def test_the_same_bytes_under_another_commit_need_no_network(hub):
    hub.commits["new"] = "first"
    hub.hf_hub_download("maker/net", "model.safetensors", "new")
    hub.online = False
    assert PINNED.find().sha256 == sha("first")


def test_a_file_with_the_wrong_hash_is_refused_when_downloaded_and_when_read(hub):
    hub.commits["old"] = "tampered"
    with pytest.raises(InputError, match="SHA-256"):
        PINNED.find()
    with pytest.raises(InputError, match="SHA-256"):
        read_tensors(PINNED.find())


@pytest.mark.parametrize("stored", [{}, {"weights revision": "old"}], ids=["hash alone", "with revision"])
def test_a_stored_model_gets_its_weights_back_after_main_has_moved(hub, stored):
    assert backbone_weights("maker/net").find().path.read_text() == "second"
    assert (
        backbone_weights("maker/net", stored | {"weights": sha("first")}).find().path.read_text() == "first"
    )
    assert hub.downloads == ["new", "old"]


def test_a_hash_that_no_revision_has_downloads_nothing(hub):
    with pytest.raises(WeightsUnavailableError, match="no revision has"):
        backbone_weights("maker/net", {"weights": sha("third")}).find()
    assert not hub.downloads


def test_a_model_whose_folder_has_gone_finds_the_shipped_weights_by_their_hash(tmp_path):
    stored = {"weights": BACKBONES["base"].sha256}
    assert backbone_weights(str(tmp_path / "gone"), stored) == BACKBONES["base"]
    assert backbone_weights(str(tmp_path), stored).source == str(tmp_path)


def test_offline_the_message_says_what_to_fetch_and_where_to_put_it(hub):
    hub.online = False
    small = BACKBONES["small"]
    address = f"{small.source}/resolve/{small.revision}/model.safetensors"
    with pytest.raises(WeightsUnavailableError, match=f"{address}.*--backbone or TAGMASK_BACKBONE"):
        small.find()


def test_a_loss_is_told_once_and_not_at_all_if_it_was_asked_for(hub, caplog, monkeypatch):
    hub.online = False
    assert PINNED.missing("No masks") == PINNED.missing("No masks") == caplog.messages[0]
    monkeypatch.setenv("TAGMASK_NET", "off")
    assert PINNED.missing("No masks") == "No masks, because TAGMASK_NET is off"
    assert len(caplog.messages) == 1
    hub.online = True
    assert replace(PINNED, variable=None).missing("No masks") is None


def test_several_losses_share_one_attempt_and_one_telling_of_the_cause(hub, caplog):
    hub.online = False
    first = PINNED.missing("No masks")
    hub.online = True
    assert PINNED.missing("No edges") == first.replace("No masks", "No edges")
    assert caplog.messages == [first, "No edges, also for want of maker/net"]
    assert not hub.downloads


def test_a_folder_is_used_as_it_is(hub, tiny_backbone, monkeypatch):
    monkeypatch.setenv("TAGMASK_NET", str(tiny_backbone))
    for weights in (PINNED, backbone_weights(str(tiny_backbone))):
        assert weights.find().path == tiny_backbone / "model.safetensors"
        assert weights.provenance("net") == {"net": loader.hash_file(weights.find().path)}


@pytest.mark.parametrize(
    ("name", "message"), [("", "must hold"), ("weights.bin", "this is a file"), ("gone", "no such folder")]
)
def test_a_wrong_path_is_named(hub, tmp_path, name, message):
    (tmp_path / "weights.bin").touch()
    with pytest.raises(InputError, match=message) as raised:
        backbone_weights(str(tmp_path / name)).find()
    assert str(raised.value).startswith(str(tmp_path / name))
