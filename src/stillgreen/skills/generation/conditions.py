"""The conditions that a skill's source puts on its own use, which the skill that is made from it must keep.

Hosts add fields to the front matter all the time, and any of them may be a restriction, so all are kept.
"""

import os

import yaml

from stillgreen.core.state_patch import Json
from stillgreen.errors import ValidationError
from stillgreen.skills.generation.bundles import Bundle
from stillgreen.skills.generation.document import front_fields, is_skill_file
from stillgreen.skills.generation.placeholders import with_folder
from stillgreen.skills.generation.sources import source_text

#: Beside a SKILL.md, for the hosts that take its policy from here and not from the front matter.
POLICY_FILE = "agents/openai.yaml"
_MANUAL = "disable-model-invocation"
_OWN_FIELDS = ("name", "description")
#: With these, a host lets tools run unasked, or runs commands itself.
_GRANTS = ("allowed-tools", "hooks")


def conditions_of(bundle: Bundle, root: str) -> Json:
    """Return the front matter of a bundle's source, without its name and description. Raises ValidationError."""
    paths = list(bundle.sources)
    if len(paths) > 1:
        paths = list(filter(is_skill_file, paths))
    found = {path: _conditions_in(path, root) for path in paths if path.lower().endswith(".md")}
    conditions: Json = next(iter(found.values()), {})
    if any(other != conditions for other in found.values()):
        raise ValidationError(
            f"{', '.join(found)} differ in their front matter, which one installed skill cannot keep. "
            "Make a skill of each."
        )
    return conditions


def is_manual(conditions: Json) -> bool:
    """Say whether only the user may start the skill."""
    return str(conditions.get(_MANUAL)).lower() in ("true", "yes", "on", "1")


def grants(conditions: Json) -> list[str]:
    """Name the fields that give a skill powers, as against those that only limit it."""
    return [name for name in _GRANTS if conditions.get(name)]


def _conditions_in(path: str, root: str) -> Json:
    folder = os.path.dirname(path) or "."
    # It is not redacted, since a rule with a word changed would be another rule.
    fields = front_fields(with_folder(source_text(os.path.join(root, path)), folder))
    conditions = {name: value for name, value in fields.items() if name not in _OWN_FIELDS}
    if _policy_is_manual(os.path.join(root, folder, POLICY_FILE)):
        conditions[_MANUAL] = True
    return conditions


def _policy_is_manual(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        policy = yaml.safe_load(source_text(path))["policy"]
        return str(policy["allow_implicit_invocation"]).lower() == "false"
    except (LookupError, TypeError):
        return False
    except (yaml.YAMLError, ValueError, RecursionError):
        raise ValidationError(f"{path} is not YAML, so its policy cannot be kept. Mend it.") from None
