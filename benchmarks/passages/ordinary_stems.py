"""Write configs/data/passages/ordinary_stems.txt from the vocabulary of the embedding model.

python -m benchmarks.passages.ordinary_stems
"""

import json
import textwrap
from pathlib import Path

from huggingface_hub import hf_hub_download

from nodes.common.embeddings import MODEL
from nodes.common.words import stem
from nodes.passages.question import PASSAGE_DATA

HEADER = """\
# Stems of common English words, parted by white space. A word of a question that is not here is taken as a name.
# Made by benchmarks/passages/ordinary_stems.py from the whole words of BERT's uncased vocabulary (Google, Apache 2.0).
"""


def main() -> None:
    vocabulary = json.loads(Path(hf_hub_download(MODEL, "tokenizer.json")).read_text("utf-8"))["model"]["vocab"]
    stems = sorted({stem(word) for word in vocabulary if word.isascii() and word.isalpha() and len(word) > 2})
    (PASSAGE_DATA / "ordinary_stems.txt").write_text(HEADER + textwrap.fill(" ".join(stems), 120) + "\n", "utf-8")


if __name__ == "__main__":
    main()
