import sys

import pytest

from configs.errors import InputError
from nodes.change_map.change_map import SearchHints, map_change
from nodes.code.indexing import open_index
from nodes.common.embeddings import MODEL, load_model, similarities
from nodes.common.evidence import EvidenceLog
from nodes.common.request_parser import parse_request
from nodes.repository.repository import Repository
from tests.support.cli import blueprint


def test_a_folder_without_the_model_says_what_it_must_hold(tmp_path, monkeypatch):
    monkeypatch.setenv("BLUEPRINT_EMBEDDINGS", str(tmp_path))
    with pytest.raises(InputError, match=r"must hold tokenizer\.json and model\.onnx"):
        load_model()


def test_a_broken_model_is_the_users_to_mend(tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.setenv("BLUEPRINT_EMBEDDINGS", str(tmp_path))
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("broken")
    with pytest.raises(InputError, match="cannot be loaded"):
        load_model()


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=r"pip install '\.\[semantic\]'"):
        similarities("a", ["b"])


@pytest.mark.slow
def test_the_real_model_bridges_words_that_the_index_cannot(git_repo, tmp_path):
    git_repo.commit(
        {
            "care/a.py": "def feed_kitten(): ...\n",
            "care/b.py": "def feed_printer(): ...\n",
            "care/c.py": "def feed_furnace(): ...\n",
        }
    )
    repository, firsts = Repository(git_repo.path), []
    with open_index(repository, tmp_path, EvidenceLog()) as indexed:
        for text in ("Feed the cat", "Feed the inkjet more paper"):
            firsts.append(
                map_change(parse_request(text), indexed, EvidenceLog(), SearchHints(semantic=True)).files[0].path
            )
    assert firsts == ["care/a.py", "care/b.py"]


def test_the_download_is_announced_and_nothing_else_is_sent(shop, server, monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_HOME", str(shop.path.parent / "hub"))
    files = [f"/{MODEL}/resolve/main/{name}" for name in ("onnx/model_quantized.onnx", "tokenizer.json")]
    server.routes |= dict.fromkeys(files, b"no model")

    done = blueprint("scout", "refund", "--semantic", cwd=shop.path, process=True)

    assert server.paths == files
    assert f"Downloading tokenizer.json of {MODEL} from {server.host}" in done.stderr
