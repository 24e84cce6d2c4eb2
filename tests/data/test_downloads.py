import hashlib
import shutil

from kbrr.data import downloads

USR = "usr/reproduce/data/dialogue/topical_chat.json"


def test_fetch_writes_the_pinned_file_once(real_data, mirror, cli, tmp_path):
    content = (real_data("usr") / USR).read_bytes()
    (tmp_path / "data/usr").unlink()
    mirror(downloads.sources()[USR].address, content)
    assert f"Downloading {USR}" in cli("data", "fetch", "usr").err
    assert (tmp_path / "data" / USR).read_bytes() == content
    assert cli("data", "fetch", "usr").err == ""


def test_a_download_with_another_hash_is_not_kept(mirror, cli, tmp_path):
    mirror(downloads.sources()[USR].address, b"something else")
    assert cli("data", "fetch", "usr").refused("SHA-256 differs")
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


def test_a_failed_download_and_an_unknown_name_give_remedies(mirror, cli):
    assert cli("data", "fetch", "usr").refused("Cannot download", "save the file as")
    assert cli("data", "fetch", "dstc").refused("Did you mean 'dstc11'")


def test_a_changed_local_file_is_refused_and_left_alone(cli, tmp_path):
    path = tmp_path / "data" / USR
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    assert cli("data", "fetch", "usr").refused("not the published file")
    assert path.read_text() == "mine"


def test_wordnet_is_fetched_and_unpacked_on_first_need(mirror, tmp_path, monkeypatch):
    from kbrr.metrics.binding import bind

    name = "nltk_data/corpora/wordnet.zip"
    (tmp_path / "wordnet").mkdir()
    (tmp_path / "wordnet/lexnames").write_text("00 adj.all 3")
    archive = (tmp_path / shutil.make_archive("wordnet", "zip", tmp_path, "wordnet")).read_bytes()
    pinned = downloads.PinnedFile(downloads.sources()[name].address, hashlib.sha256(archive).hexdigest())
    monkeypatch.setitem(downloads.sources(), name, pinned)
    mirror(pinned.address, archive)
    bind("meteor_k", [], "en")
    assert (tmp_path / "data/nltk_data/corpora/wordnet/lexnames").read_text() == "00 adj.all 3"
