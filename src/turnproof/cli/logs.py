"""The log of a team server or a worker: one JSON object a line, on standard error."""

import json
import logging
import traceback
from datetime import UTC, datetime

from turnproof.net.secrets import without_queries


class JsonLines(logging.Formatter):
    """Formats a record as JSON. Query strings and exception messages are left out: they may quote secrets."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": without_queries(record.getMessage().strip()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["traceback"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line, default=str)


def log_as_json() -> None:
    """Logs to standard error. Libraries log only warnings and errors, since some log secrets below that."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("turnproof").setLevel(logging.INFO)
    dbos = logging.getLogger("dbos")  # it adds a handler of its own unless it has one
    dbos.handlers, dbos.propagate = [handler], False
