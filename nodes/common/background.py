"""One call in a thread of its own. `concurrent.futures` takes longer to import than the scout can spare."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

_Result = TypeVar("_Result")


class Background(Generic[_Result]):
    def __init__(self, work: Callable[[], _Result]) -> None:
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def is_done(self) -> bool:
        return not self._thread.is_alive()

    def result(self) -> _Result:
        """Wait for the call, and return or raise what it did."""
        self._thread.join()
        if self._error:
            raise self._error
        return self._value

    def _run(self, work: Callable[[], _Result]) -> None:
        try:
            self._value = work()
        except BaseException as error:
            self._error = error
