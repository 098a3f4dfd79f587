"""Changes users' settings files, and can give each back as it was.

- All edits are planned before any is made, so a file that cannot be edited stops the whole of it.
- They are then made all together or, after an error, not at all.
- A file keeps its encoding, its mode and any link to it.
- The bytes that a file had before our first edit are kept. If nobody has touched it since, it gets those back.
- Two edits of one file are made in turn, and are undone in the other order.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from stillgreen.errors import InputError
from stillgreen.util.files import TooLarge, encoding_of, make_private, read_bytes, write_atomically
from stillgreen.util.locations import data_folder

MAX_SETTINGS_BYTES = 4 << 20
_MAX_ORIGINALS_BYTES = 1 << 30
_NEW_FILE_MODE = 0o644
_PERMISSION_BITS = 0o7777


def _as_it_is(text: str) -> str:
    return text


class Edit(Struct, kw_only=True):
    """A planned change to one file."""

    #: A host's name, or "gate".
    target: str
    path: str
    #: None for no file.
    before: bytes | None
    after: bytes | None
    #: Which of our entries it is about, in a file that has several that come and go on their own.
    part: str = ""
    #: What gives `after`, from the text of `before`.
    change: Callable[[str], str] = _as_it_is
    #: Takes what is ours out of such a file's text.
    undo: Callable[[str], str] = _as_it_is
    #: The file is a program of ours, whose text is of no interest to the user.
    is_program: bool = False
    #: What it writes names paths of this machine, and so must stay out of git.
    is_local: bool = False
    #: What it writes is fit to be committed.
    is_shared: bool = False

    @property
    def action(self) -> Literal["unchanged", "created", "removed", "updated"]:
        """Say what happens to the file."""
        if self.before == self.after:
            return "unchanged"
        if self.before is None:
            return "created"
        return "removed" if self.after is None else "updated"

    @property
    def key(self) -> str:
        """Return the name under which the file's earlier bytes are kept."""
        return f"{self.path}\0{self.part}" if self.part else self.path


class SettingsFile(Struct, frozen=True):
    """A file as it was read."""

    #: None if there is no such file.
    data: bytes | None
    encoding: str = "utf-8"

    @property
    def text(self) -> str:
        """Return the text. In UTF-8, bytes that make no sense are kept so that they can be written back."""
        return (self.data or b"").decode(self.encoding, self._errors)

    def encode(self, text: str) -> bytes:
        """Encode `text` as this file is encoded."""
        return text.encode(self.encoding, self._errors)

    @property
    def _errors(self) -> str:
        return "surrogateescape" if self.encoding.startswith("utf-8") else "replace"


class _Original(Struct):
    """A file's bytes before our first edit and after our latest."""

    before: bytes | None
    after: bytes | None
    made_folders: list[str] = []


def read_settings(path: str) -> SettingsFile:
    """Read a settings file, which need not exist. Raises InputError."""
    try:
        data = read_bytes(path, MAX_SETTINGS_BYTES)
    except FileNotFoundError:
        return SettingsFile(None)
    except TooLarge:
        raise InputError(f"{path} is over 4 MiB, the limit for a settings file. Nothing was changed.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Nothing was changed.") from None
    return SettingsFile(data, encoding_of(data))


def plan_edit(
    target: str, path: str, change: Callable[[str], str] = _as_it_is, undo: Callable[[str], str] = _as_it_is
) -> Edit:
    """Plan to pass a file's text through `change`, which raises ValueError to refuse it. Raises InputError."""
    before = read_settings(path).data
    return Edit(target=target, path=path, before=before, after=_changed(path, before, change), change=change, undo=undo)


def after_others(edit: Edit, earlier: list[Edit]) -> Edit:
    """Plan an edit again, on its file as the `earlier` edits leave it. Raises InputError."""
    for other in reversed(earlier):
        if other.path == edit.path:
            return replace(edit, before=other.after, after=_changed(edit.path, other.after, edit.change))
    return edit


def _changed(path: str, data: bytes | None, change: Callable[[str], str]) -> bytes | None:
    file = SettingsFile(data, encoding_of(data or b""))
    try:
        changed = change(file.text)
    except ValueError as error:
        raise InputError(f"{path} cannot be edited: {error}. Mend it and try again; nothing was changed.") from None
    return data if changed == file.text else file.encode(changed)


def restored(removals: list[Edit]) -> list[Edit]:
    """Make removals give each file back as it was found if nobody has touched it since, and drop idle ones."""
    originals = _read_originals()
    for edit in removals:
        original = originals.get(edit.key)
        if original and original.after == edit.before:
            edit.after = original.before
        elif edit.before is None or _leaves_only_our_husk(edit, originals):
            edit.after = None
    return [edit for edit in removals if edit.action != "unchanged"]


def _leaves_only_our_husk(edit: Edit, originals: dict[str, _Original]) -> bool:
    """Say whether a removal empties a file that the user did not have before, and has not linked to."""
    is_emptied = edit.after != edit.before and (edit.after or b"").strip() in (b"", b"{}")
    # Each of our entries found the file as the one before had left it.
    found = [original.before for key, original in originals.items() if key.partition("\0")[0] == edit.path]
    was_the_users = (bool(found) and all(found)) or os.path.islink(edit.path)
    return is_emptied and not was_the_users


def carry_out(edits: list[Edit], *, installing: bool) -> None:
    """Make all of the edits or, after an error, none. Raises InputError."""
    originals = _read_originals()
    written: list[Edit] = []
    our_folders: list[str] = []
    try:
        for edit in edits:
            original = originals.pop(edit.key, None)
            if installing:
                originals[edit.key] = _original_after(edit, original)
            elif original:
                our_folders += original.made_folders
            _write_originals(originals)
            _write(edit.path, edit.before, edit.after)
            written.append(edit)
    except OSError as error:
        for done in reversed(written):
            with suppress(OSError):
                _write(done.path, done.after, done.before)
        raise InputError(f"{error.filename} cannot be written: {error.strerror}. Check its permissions.") from None
    for folder in sorted(our_folders, key=len, reverse=True):
        with suppress(OSError):  # it holds something of the user's
            os.rmdir(folder)


def _original_after(edit: Edit, known: _Original | None) -> _Original:
    """Return what must be remembered of a file once `edit` has been made."""
    if known and edit.action == "unchanged":
        return known
    made_folders = _missing_folders(edit.path) + (known.made_folders if known else [])
    if known and known.after == edit.before:
        return _Original(known.before, edit.after, made_folders)
    # We have no copy, or someone else has changed the file since. It may hold an earlier entry of ours all the same.
    without_ours = _changed(edit.path, edit.before, edit.undo)
    before = edit.before if without_ours == edit.before else without_ours or None
    return _Original(before, edit.after, made_folders)


def _missing_folders(path: str) -> list[str]:
    folder = os.path.dirname(path)
    return [] if os.path.exists(folder) else [folder, *_missing_folders(folder)]


def _originals_file() -> str:
    return os.path.join(data_folder(), "originals.json")


def _read_originals() -> dict[str, _Original]:
    try:
        return json.decode(read_bytes(_originals_file(), _MAX_ORIGINALS_BYTES), type=dict[str, _Original])
    except (OSError, DecodeError):
        return {}


def _write_originals(originals: dict[str, _Original]) -> None:
    make_private(data_folder())
    write_atomically(_originals_file(), json.encode(originals))


def _write(path: str, old: bytes | None, new: bytes | None) -> None:
    """Replace a file through any link, with its mode kept, and whole or not at all."""
    if old == new:
        return
    real = os.path.realpath(path)
    if new is None:
        os.unlink(real)
        return
    os.makedirs(os.path.dirname(real), exist_ok=True)
    mode = os.stat(real).st_mode & _PERMISSION_BITS if os.path.exists(real) else _NEW_FILE_MODE
    write_atomically(real, new, mode)
    os.chmod(real, mode)  # the umask may have narrowed it
