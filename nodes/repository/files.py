"""Opening one file of a work tree safely."""

import errno
import os
import re
import stat
from pathlib import Path

from configs.parsing import MIB, FileProblem, UnreadReason, decode, not_text, too_large, unreadable
from nodes.common.masking import mask
from nodes.repository.kinds import text_kind_of

SOURCE_SIZE_LIMIT = MIB
_DEEPEST_CACHED = 50

_SECRET_FILE = re.compile(
    r"\.env(?:[._-].*)?|.*\.env|\.envrc|.*\.(?:pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|tfstate)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|[._]netrc|\.pgpass|\.pypirc|\.git-credentials|\.htpasswd|api_keys\.toml",
    re.I,
)
_EXAMPLE_FILE = re.compile(r"(?:^|[._-])(?:example|sample|template|dist)(?:$|[._-])", re.I)


def is_secret_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(_SECRET_FILE.fullmatch(name)) and not ("env" in name.lower() and _EXAMPLE_FILE.search(name))


def secret_file(path: str) -> FileProblem:
    return FileProblem(path, "may hold secrets, so it is never opened", reason=UnreadReason.SECRET)


class Files:
    """Paths are relative to `root`, with `/`."""

    is_work_tree = True

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._inside = os.path.join(self.root, "")
        self._real_folders: dict[str, str] = {}

    def load(self, path: str, limit: int = SOURCE_SIZE_LIMIT) -> str:
        """The masked text of any file inside the repository, listed or not. Raises `FileProblem` with the cause."""
        return mask(self.unmasked(path, limit), text_kind_of(path))

    def unmasked(self, path: str, limit: int = SOURCE_SIZE_LIMIT) -> str:
        """To measure or search. None of it may be stored or shown."""
        text = decode(self.raw(path, limit))
        if text is None:
            raise not_text(path)
        return text

    def raw(self, path: str, limit: int = SOURCE_SIZE_LIMIT) -> bytes:
        """Unmasked bytes, for parsers whose syntax a mask could break. What they take from it must be masked."""
        try:
            real, status = self._resolve(path)
            if not stat.S_ISREG(status.st_mode):
                raise not_text(path)
            if status.st_size > limit:
                raise too_large(path, limit)
            return Path(real).read_bytes()
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ELOOP) and os.path.islink(self._inside + path):
                raise FileProblem(path, "is a link to nothing", reason=UnreadReason.OUTSIDE) from error
            raise unreadable(path, error) from error
        except ValueError as error:
            raise FileProblem(path, "is not a valid path") from error

    def _resolve(self, path: str) -> tuple[str, os.stat_result]:
        folder, slash, name = path.rpartition("/")
        real = self._permitted(path, self._real_folder(folder + slash) + name)
        status = os.lstat(real)
        if stat.S_ISLNK(status.st_mode) or os.sep in name:
            real = self._permitted(path, os.path.realpath(real))
            status = os.stat(real)
        return real, status

    def _real_folder(self, folder: str) -> str:
        """Both end in a separator. A folder that is no link costs one system call, once its parent is known."""
        if folder not in self._real_folders:
            above, slash, name = folder[:-1].rpartition("/")
            plain = name not in ("", ".", "..") and os.sep not in name and folder.count("/") < _DEEPEST_CACHED
            real = self._real_folder(above + slash) + name if plain else os.path.join(self._inside, folder)
            is_real = plain and not os.path.islink(real)
            self._real_folders[folder] = real + os.sep if is_real else os.path.join(os.path.realpath(real), "")
        return self._real_folders[folder]

    def _permitted(self, path: str, real: str) -> str:
        if not real.startswith(self._inside) or f"{os.sep}.git{os.sep}" in real[len(self._inside) - 1 :]:
            raise FileProblem(path, "leads out of the repository", reason=UnreadReason.OUTSIDE)
        if is_secret_file(real.rpartition(os.sep)[2]):
            raise secret_file(path)
        return real
