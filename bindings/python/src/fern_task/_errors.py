"""The exceptions that are fern-task's own."""


class Cancelled(BaseException):
    """Raised by every wait of a task that is cancelled, or whose timeout has passed.

    Let it propagate. To wait while cleaning up, use `with shield():`.
    """


class TaskCancelledError(Exception):
    """Raised by `Future.result()` when the task was cancelled, and the caller was not."""


class ClosedError(Exception):
    """The channel or the socket is closed. A channel's buffered items are received first."""


class SocketClosedError(ClosedError, OSError):
    """A socket's ClosedError is also what the standard library expects: an OSError, with EBADF."""


class WouldWaitError(Exception):
    """Raised by a `try_` call where its plain form would wait."""


class NativeError(Exception):
    """A native task called `fern_throw`."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} (code {self.code})"


class DryError(Exception):
    """Steps still wait, and their reactor has nothing left to deliver.

    `results` is what `run` had, with -1 for each such step, or (-1, -1) from `select`.
    """

    def __init__(self, results: object) -> None:
        super().__init__(results)
        self.results = results

    def __str__(self) -> str:
        return "steps wait on tokens that can never complete"
