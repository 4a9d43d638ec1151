"""The handlers that %ktune_logging gives ktune's logger."""

import logging
import os
import sys

LEVELS = {
    "off": logging.CRITICAL + 1,
    "error": logging.ERROR,
    "warning": logging.WARNING,
    "info": logging.INFO,
    "debug": logging.DEBUG,
}
NAME = "ktune_logging"

logger = logging.getLogger("ktune")


def _set_up(handler: logging.Handler, level: str, layout: str) -> logging.Handler:
    handler.name = NAME
    handler.setLevel(LEVELS[level])
    handler.setFormatter(logging.Formatter(layout))
    return handler


def install(level: str, file: str | None, file_level: str) -> None:
    """Replaces those of an earlier call, unless the file cannot be opened."""
    handlers = [_set_up(logging.StreamHandler(sys.stderr), level, "%(levelname)s: %(message)s")]
    if file:
        layout = "%(asctime)s ktune[%(process)d] %(levelname)s: %(message)s"
        handlers.append(
            _set_up(
                logging.FileHandler(os.path.expanduser(file), encoding="utf-8"), file_level, layout
            )
        )
    remove()
    for handler in handlers:
        logger.addHandler(handler)
    logger.setLevel(min(handler.level for handler in handlers))
    # The root's handlers would print each message again, and whatever the console's level.
    logger.propagate = False


def remove() -> None:
    for handler in [handler for handler in logger.handlers if handler.name == NAME]:
        logger.removeHandler(handler)
        handler.close()
        logger.setLevel(logging.NOTSET)
        logger.propagate = True
