"""A worker's whole life: paths in, batches of documents out."""

import marshal
import os
import sys

_BATCH = 40


def serve(root: str) -> None:
    from pathlib import Path

    from nodes.common.forking import write_message
    from nodes.repository.files import Files
    from nodes.repository.index.documents import read_document
    from nodes.repository.index.tokens import Tokenizer

    if hasattr(os, "nice"):
        os.nice(5)  # The one process that writes must not fall behind those that read.
    repository, tokenizer = Files(Path(root)), Tokenizer()
    paths, may_postpone = marshal.loads(sys.stdin.buffer.read())
    for start in range(0, len(paths), _BATCH):
        documents = (read_document(repository, path, tokenizer, may_postpone) for path in paths[start : start + _BATCH])
        write_message(sys.stdout.buffer, marshal.dumps(list(map(tuple, documents))))
    os._exit(0)  # Freeing all that the tokenizer has learnt would keep the index waiting.
