"""Keeps the half-done work on a session that is still growing, so that the next audit reads only what is new.

A checkpoint is a pickle of our own objects, in the audit's cache. It can hold text that has not been redacted yet, such
as a command that awaits its result, so none is stored while any of that text has a secret in it.
"""

import pickle
from io import BytesIO

from stillgreen.util.redact import redact

#: No secret is shorter, with the name that gives it away.
_SHORTEST_SECRET_CHARS = 8
_LIBRARY_NAMES = {("msgspec", "Raw"), ("msgspec._utils", "rebuild")}


class _HoldsSecret(Exception):
    pass


class _CarefulPickler(pickle.Pickler):
    def persistent_id(self, obj: object) -> None:
        """Look at each text on its way into the pickle."""
        if isinstance(obj, str | bytes) and len(obj) >= _SHORTEST_SECRET_CHARS:
            text = obj if isinstance(obj, str) else obj.decode(errors="replace")
            if redact(text) != text:
                raise _HoldsSecret


class _OwnUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        """Allow nothing but our own classes, and what msgspec makes its records with."""
        if (module, name) in _LIBRARY_NAMES:
            return super().find_class(module, name)
        if module.startswith("stillgreen."):
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} has no place in a checkpoint")


def pack(work: object) -> bytes | None:
    """Return the bytes to store, or None if they would hold a secret."""
    packed = BytesIO()
    try:
        _CarefulPickler(packed).dump(work)
    except _HoldsSecret:
        return None
    return packed.getvalue()


def unpack(stored: bytes) -> object:
    """Return what `pack` was given."""
    return _OwnUnpickler(BytesIO(stored)).load()
