"""What the page says when something fails that is not bad input."""

import logging
import traceback


def explained(error: Exception) -> str:
    """A line for the page. Anything but a refusal by the system is a fault, and is logged in full."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    logging.getLogger("tagmask").error("".join(traceback.format_exception(error)).rstrip())
    return f"{type(error).__name__}: {error}"
