"""A generated skill on disk, with the digests of the sources that it came from. It is meant to be committed."""

import os
from glob import escape, glob
from hashlib import sha256

from msgspec import Struct, convert, json
from msgspec import ValidationError as WrongShape

from stillgreen.config import StrPath, decode_text
from stillgreen.core.state_patch import Json, parse_json
from stillgreen.errors import InputError, NotFoundError, SourceChanged, ValidationError
from stillgreen.skills.definition import MAX_DOCUMENT_BYTES, Skill
from stillgreen.skills.generation.sources import read_source
from stillgreen.util.locations import project_root

BUNDLE_FORMAT = 1


class Bundle(Struct, kw_only=True):
    format: int = BUNDLE_FORMAT
    #: "document", "python-tests" or "proposal". A proposal has been checked for its structure only.
    method: str
    #: When an agent should use it.
    description: str
    skill: Json
    sources: dict[str, str]
    digest: str = ""

    def computed_digest(self) -> str:
        return sha256(
            json.encode((self.method, self.description, self.skill, self.sources), order="sorted")
        ).hexdigest()


def bundle_path(root: str, name: str) -> str:
    return os.path.join(root, ".stillgreen", "skills", f"{name}.json")


def bundle_names(root: str) -> list[str]:
    return sorted(os.path.basename(path)[:-5] for path in glob(bundle_path(escape(root), "*")))


def save_bundle(root: str, bundle: Bundle) -> str:
    path, bundle.digest = bundle_path(root, bundle.skill["name"]), bundle.computed_digest()
    if not os.path.realpath(path).startswith(os.path.join(root, "")):
        raise ValidationError(f"{path} leaves the project through a link, so it is not written.")
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(draft := f"{path}.{os.getpid()}.part", "wb") as file:
            file.write(json.format(json.encode(bundle)) + b"\n")
        os.replace(draft, path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    return path


def read_bundle(root: str, name: str) -> Bundle:
    if name not in (names := bundle_names(root)):
        known = f"There are: {', '.join(names[:20])}." if names else "Make one with `stillgreen skill generate`."
        raise NotFoundError(f"This project has no skill {name[:80]!r}. {known}")
    path = bundle_path(root, name)
    try:
        with open(path, "rb") as file:
            document = parse_json(decode_text(file.read(2 * MAX_DOCUMENT_BYTES)), path)
        if (
            isinstance(document, dict)
            and isinstance(document.get("format"), int)
            and document["format"] > BUNDLE_FORMAT
        ):
            raise ValidationError(f"{path} is from a newer stillgreen. Upgrade to use it.")
        bundle = convert(document, Bundle)
    except (OSError, WrongShape) as error:
        raise ValidationError(f"{path} cannot be used: {error}. Generate it again.") from None
    if bundle.digest != bundle.computed_digest():
        raise SourceChanged(f"{path} has been edited since it was generated. Edit its source, and generate it again.")
    return bundle


def changed_sources(root: str, bundle: Bundle) -> list[str]:
    def digest_now(path: str) -> str:
        try:
            return read_source(os.path.join(root, path), root).digest
        except InputError:
            return ""

    return [path for path, digest in bundle.sources.items() if digest_now(path) != digest]


def load_skill(name: str, project: StrPath = ".") -> Skill:
    """A generated skill of the project's. Raises SourceChanged if it, or what it was made from, has changed."""
    root = project_root(os.fspath(project))
    bundle = read_bundle(root, name)
    if changed := changed_sources(root, bundle):
        raise SourceChanged(f"{', '.join(changed[:5])} changed since the skill {name} was made. Generate it again.")
    return Skill.from_dict(bundle.skill)
