"""Puts our entries into the hosts' settings, and takes them out again, leaving all else as it was."""

import codecs
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from msgspec import DecodeError, Struct, json

from stillgreen.context.envelope import split
from stillgreen.context.manifest import load_context
from stillgreen.core.settings import GateMode
from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.live.sync import tracking
from stillgreen.util.files import make_private, write_private
from stillgreen.util.locations import PROJECT_FILE, data_folder, user_config_file, worktree_folder

MAX_SETTINGS_BYTES = 4 << 20
_FIRST_SCAN_SECONDS = 60
_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "utf-8"),
)


class Edit(Struct):
    #: A host's name, or "gate".
    target: str
    path: str
    #: None for no file.
    before: bytes | None
    after: bytes | None
    #: Takes what is ours out of such a file's text.
    undo: Callable[[str], str] = str

    @property
    def action(self) -> Literal["unchanged", "created", "removed", "updated"]:
        if self.before == self.after:
            return "unchanged"
        return "created" if self.before is None else "removed" if self.after is None else "updated"


class _Original(Struct):
    """Kept so that a file which nobody has touched since can be given back byte for byte."""

    before: bytes | None
    after: bytes | None
    made_folders: list[str] = []


def detected_hosts() -> list[str]:
    parts = {name: HOSTS[name].part("install") for name in sorted(HOSTS)}
    return [name for name, part in parts.items() if shutil.which(part.PROGRAM) or os.path.isdir(part.home())]


def plan_install(root: str | None, hosts: list[str], gate: GateMode | None) -> list[Edit]:
    """Nothing is written, so a file that cannot be edited stops the whole of it. None is the user's own settings."""
    parts = {name: HOSTS[name].part("install") for name in hosts}
    edits = [
        plan_edit(name, part.settings_file(root), partial(part.add, root=root, parts=context_parts(name, root or ".")))
        for name, part in parts.items()
    ]
    for edit in edits:
        edit.undo = parts[edit.target].remove
    if gate:
        edits.append(plan_edit("gate", _config_file(root), lambda text: _with_gate(text, gate)))
    return edits


def context_parts(host: str, folder: str) -> int:
    """In how many parts the project's initial context goes to `host`; 0 if it has none that compiles."""
    try:
        return len(split(load_context(folder).text, HOSTS[host].part("hooks").CONTEXT_CAP))
    except InputError:
        return 0


def plan_uninstall(root: str | None, hosts: list[str]) -> list[Edit]:
    parts = {name: HOSTS[name].part("install") for name in sorted(HOSTS) if name in hosts or not hosts}
    edits = [plan_edit(name, part.settings_file(root), part.remove) for name, part in parts.items()]
    if not hosts:
        edits.append(plan_edit("gate", _config_file(root), str))
    return restored(edits)


def restored(edits: list[Edit]) -> list[Edit]:
    """Removals, made to give each file back as it was found if nobody has touched it since."""
    originals = _originals()
    for edit in edits:
        original = originals.get(edit.path)
        if original and original.after == edit.before:
            edit.after = original.before
        elif edit.before is None or (
            edit.after != edit.before
            and (edit.after or b"").strip() in (b"", b"{}")
            and not (original and original.before)
            and not os.path.islink(edit.path)
        ):
            edit.after = None
    return [edit for edit in edits if edit.action != "unchanged"]


def carry_out(edits: list[Edit], *, installing: bool) -> None:
    """All of them or, after an error, none."""
    originals, written = _originals(), list[Edit]()
    emptied: list[str] = []
    try:
        for edit in edits:
            known = originals.pop(edit.path, None) or _Original(edit.before, edit.before)
            if installing:
                if known.after != edit.before:  # changed by someone else since, so the old copy is out of date
                    known.before = plan_edit(edit.target, edit.path, edit.undo).after or None
                known.after, known.made_folders = edit.after, known.made_folders + _missing_folders(edit.path)
                originals[edit.path] = known
            make_private(data_folder())
            write_private(os.path.join(data_folder(), "originals.json"), json.encode(originals))
            _write(edit)
            written.append(edit)
            emptied += known.made_folders if not installing else ()
    except OSError as error:
        for edit in written:
            with suppress(OSError):
                _write(Edit(edit.target, edit.path, edit.after, edit.before))
        raise InputError(f"{error.filename} cannot be written: {error.strerror}. Check its permissions.") from None
    for folder in sorted(emptied, key=len, reverse=True):
        with suppress(OSError):  # it holds something of the user's now
            os.rmdir(folder)


def prepare(root: str) -> None:
    """Mark the project, and hash its files now so that no hook has to."""
    with tracking(root, must_write=True) as tracker:
        tracker.sync(scan_seconds=_FIRST_SCAN_SECONDS)
    write_private(os.path.join(worktree_folder(root), "set-up"), os.fsencode(root))


def read_settings(path: str) -> tuple[bytes | None, str, Callable[[str], bytes]]:
    """The file's bytes, its text, and the way to encode text as it is encoded."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_SETTINGS_BYTES + 1)
    except FileNotFoundError:
        return None, "", str.encode
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Nothing was changed.") from None
    if len(data) > MAX_SETTINGS_BYTES:
        raise InputError(f"{path} is over 4 MiB, the limit for a settings file. Nothing was changed.")
    bom, encoding = next(pair for pair in _BOMS if data.startswith(pair[0]))
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    return data, data[len(bom) :].decode(encoding, errors), lambda text: bom + text.encode(encoding, errors)


def plan_edit(target: str, path: str, change: Callable[[str], str]) -> Edit:
    before, text, encode = read_settings(path)
    try:
        changed = change(text)
    except ValueError as error:
        raise InputError(f"{path} cannot be edited: {error}. Mend it and try again; nothing was changed.") from None
    return Edit(target, path, before, before if changed == text else encode(changed))


def _config_file(root: str | None) -> str:
    return os.path.join(root, PROJECT_FILE) if root else user_config_file()


def _with_gate(text: str, gate: GateMode) -> str:
    import tomlkit

    document = tomlkit.parse(text.replace("\r\n", "\n"))
    if document.get("gate") == gate:
        return text
    document["gate"] = gate
    return tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")


def _originals() -> dict[str, _Original]:
    try:
        with open(os.path.join(data_folder(), "originals.json"), "rb") as file:
            return json.decode(file.read(), type=dict[str, _Original])
    except (OSError, DecodeError):
        return {}


def _missing_folders(path: str) -> list[str]:
    folder = os.path.dirname(path)
    return [] if os.path.exists(folder) else [folder, *_missing_folders(folder)]


def _write(edit: Edit) -> None:
    """Through any link, with the file's mode kept, and whole or not at all."""
    real = os.path.realpath(edit.path)
    if edit.action == "unchanged":
        return
    if edit.after is None:
        os.unlink(real)
        return
    os.makedirs(os.path.dirname(real), exist_ok=True)
    draft = f"{real}.stillgreen-part"
    write_private(draft, edit.after)
    os.chmod(draft, os.stat(real).st_mode & 0o7777 if os.path.exists(real) else 0o644)
    os.replace(draft, real)
