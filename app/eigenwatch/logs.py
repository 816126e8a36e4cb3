"""Logs are JSON, one object to a line, on standard error. They hold no headers, bodies or secrets."""

from typing import Any

from pythonjsonlogger.core import RESERVED_ATTRS


def configuration(level: str) -> dict[str, Any]:
    """For `logging.config.dictConfig`."""
    formatter = {
        "()": "pythonjsonlogger.orjson.OrjsonFormatter",
        "fmt": ["levelname", "name", "process", "message"],
        "rename_fields": {"levelname": "level", "name": "logger"},
        "timestamp": True,
        "reserved_attrs": [*RESERVED_ATTRS, "color_message"],  # uvicorn's copy of a message, for terminals
    }
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": formatter},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {name: {"level": level.upper()} for name in ("eigenwatch", "uvicorn")},
    }
