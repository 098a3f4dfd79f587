"""A generated skill on disk, with the digests of the sources that it came from. It is meant to be committed."""

import os
from pathlib import Path

from msgspec import Struct, convert, json
from msgspec import ValidationError as WrongShape

from stillgreen.config import StrPath
from stillgreen.core.state_patch import Json, is_newer_format, parse_json
from stillgreen.errors import InputError, NotFoundError, SourceChanged, ValidationError
from stillgreen.skills.definition import MAX_DOCUMENT_BYTES, Skill
from stillgreen.skills.generation.sources import read_source
from stillgreen.util.digests import digest_of_json
from stillgreen.util.files import SHARED, read_text, write_atomically
from stillgreen.util.locations import project_root

BUNDLE_FORMAT = 1
_SUFFIX = ".json"
#: It is indented on disk, so it is larger than the document that it holds.
_MAX_BUNDLE_BYTES = 2 * MAX_DOCUMENT_BYTES


class Bundle(Struct, kw_only=True):
    """A skill's definition, and where it came from."""

    format: int = BUNDLE_FORMAT
    #: "document", "python-tests" or "proposal". A proposal has been checked for its structure only.
    method: str
    #: When an agent should use it.
    description: str
    skill: Json
    #: The digest of each source, by its path.
    sources: dict[str, str]
    #: As it was when the bundle was saved.
    digest: str = ""

    def computed_digest(self) -> str:
        """Return the digest of what the bundle holds now."""
        return digest_of_json((self.method, self.description, self.skill, self.sources))


def bundle_names(root: str) -> list[str]:
    """Return the names of the project's generated skills, sorted."""
    try:
        files = [Path(name) for name in os.listdir(_bundles_folder(root))]
    except OSError:
        return []
    return sorted(file.stem for file in files if file.suffix == _SUFFIX and not file.name.startswith("."))


def save_bundle(root: str, bundle: Bundle) -> str:
    """Set a bundle's digest, write it into the project, and return its path."""
    bundle.digest = bundle.computed_digest()
    path = _bundle_path(root, bundle.skill["name"])
    if not os.path.realpath(path).startswith(os.path.join(root, "")):
        raise ValidationError(f"{path} leaves the project through a link, so it is not written.")
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_atomically(path, json.format(json.encode(bundle)) + b"\n", SHARED)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    return path


def read_bundle(root: str, name: str) -> Bundle:
    """Read one of the project's bundles. Raises SourceChanged if it has been edited; its sources are not looked at."""
    names = bundle_names(root)
    if name not in names:
        advice = f"There are: {', '.join(names[:20])}." if names else "Make one with `stillgreen skill generate`."
        raise NotFoundError(f"This project has no skill {name[:80]!r}. {advice}")
    path = _bundle_path(root, name)
    try:
        document = parse_json(read_text(path, _MAX_BUNDLE_BYTES), path)
        if is_newer_format(document, BUNDLE_FORMAT):
            raise ValidationError(f"{path} is from a newer stillgreen. Upgrade to use it.")
        bundle = convert(document, Bundle)
    except (OSError, UnicodeError, WrongShape) as error:
        raise ValidationError(f"{path} cannot be used: {error}. Generate it again.") from None
    if bundle.digest != bundle.computed_digest():
        raise SourceChanged(f"{path} has been edited since it was generated. Edit its source, and generate it again.")
    return bundle


def changed_sources(root: str, bundle: Bundle) -> list[str]:
    """Return the bundle's sources that have changed since it was made, or can no longer be read."""
    return [path for path, digest in bundle.sources.items() if _digest_now(root, path) != digest]


def load_skill(name: str, project: StrPath = ".") -> Skill:
    """Return one of the project's generated skills. Raises SourceChanged if it, or its sources, have changed."""
    root = project_root(os.fspath(project))
    bundle = read_bundle(root, name)
    if changed := changed_sources(root, bundle):
        raise SourceChanged(f"{', '.join(changed[:5])} changed since the skill {name} was made. Generate it again.")
    return Skill.from_dict(bundle.skill)


def problem_with(root: str, name: str) -> str | None:
    """Say why a generated skill cannot be used, or return None if it can. Raises NotFoundError."""
    try:
        load_skill(name, root)
    except NotFoundError:
        raise
    except InputError as error:
        return str(error)
    return None


def _bundles_folder(root: str) -> str:
    return os.path.join(root, ".stillgreen", "skills")


def _bundle_path(root: str, name: str) -> str:
    return os.path.join(_bundles_folder(root), name + _SUFFIX)


def _digest_now(root: str, path: str) -> str:
    try:
        return read_source(os.path.join(root, path), root).digest
    except InputError:
        return ""
