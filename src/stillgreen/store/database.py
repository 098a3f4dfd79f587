"""SHIM: use stillgreen.store.runs."""

from stillgreen.store.runs import open_database, store_location  # SHIM: use stillgreen.store.runs

__all__ = ["open_database", "store_location"]
