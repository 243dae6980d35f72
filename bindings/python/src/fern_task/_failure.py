"""The outcome of a task that raised."""

import logging
import weakref

from ._errors import Cancelled

_STARTERS = {f"{__package__}.{module}" for module in ("_driver", "_signals", "_task")}

logger = logging.getLogger("fern_task")
unseen: "weakref.WeakSet[Failure]" = weakref.WeakSet()


class Failure:
    """Holds an exception, and reports it if nobody ever takes it."""

    __slots__ = ("__weakref__", "error", "name", "seen", "traceback")

    def __init__(self, error: BaseException, name: str) -> None:
        self.error = error
        self.name = name
        # The frames that started the task are of no interest, and live on.
        entry = error.__traceback__
        while entry is not None and entry.tb_frame.f_globals.get("__name__") in _STARTERS:
            entry = entry.tb_next
        self.traceback = error.__traceback__ = entry
        self.seen = isinstance(error, Cancelled | KeyboardInterrupt | SystemExit)
        if not self.seen:
            unseen.add(self)

    def take(self) -> BaseException:
        self.seen = True
        return self.error.with_traceback(self.traceback)

    def report(self) -> None:
        if not self.seen:
            logger.error(
                "task %r raised an exception that nobody retrieved", self.name, exc_info=self.take()
            )

    __del__ = report
