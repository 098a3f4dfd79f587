"""The warehouse of the SKILL.state paper (Badhe, Tiwari and Chung), rebuilt from its description as a demonstration.

The paper leaves open where an item is stored and what maintenance asks for. Here any empty shelf will do, and
maintenance needs the shelf to be emptied.
"""

import random
import re
from dataclasses import dataclass, field

from stillgreen.core.state_patch import Json
from stillgreen.skills.definition import Skill, Tool, ToolResult

SHELVES = [f"shelf_{number}" for number in range(500)]
_EVENT = re.compile(r"(containing|ordered|required on) (\w+)$")


# The state of a shift. A docstring here would become part of the schema that the model is shown.
@dataclass
class Stock:
    #: The item on each shelf that holds one.
    inventory: dict[str, str] = field(default_factory=dict)


SKILL = Skill(
    "warehouse",
    "You run a warehouse of shelf_0 to shelf_499, each empty or holding one item. Answer each event with one action. "
    "A shipment: store its item on an empty shelf. An order: ship the item from its shelf. Maintenance: move that "
    "shelf's item to an empty one. Keep `inventory` true, deleting a shelf that is emptied. "
    "Finish when the shift is over.",
    Stock,
)


class Warehouse:
    """A shift of so many `events`, which depend on the seed alone. Each counts as right if its one action is."""

    def __init__(self, events: int, seed: int = 42) -> None:
        self.right = 0
        self.answered = 0
        self._events = events
        self._random = random.Random(seed)
        self._shelves: dict[str, str] = {}
        #: The items that have arrived and not yet been ordered, whether or not they were stored.
        self._unordered: list[str] = []
        #: The action and the item that the current event calls for.
        self._wanted = ("", "")
        self.event = self._next_event()
        self.tools = [Tool.from_function(action) for action in (self.store, self.ship, self.move, self.wait)]

    async def store(self, item: str, shelf: str) -> ToolResult:
        """Put an item that has arrived on an empty shelf."""
        is_possible = self._is_empty(shelf) and self._wanted == ("store", item)
        if is_possible:
            self._shelves[shelf] = item
        return self._outcome(is_possible, ("store", item), f"Stored {item} on {shelf}.")

    async def ship(self, item: str, shelf: str) -> ToolResult:
        """Send an item away from its shelf."""
        is_possible = self._shelves.get(shelf) == item
        if is_possible:
            del self._shelves[shelf]
        return self._outcome(is_possible, ("ship", item), f"Shipped {item} from {shelf}.")

    async def move(self, item: str, source: str, target: str) -> ToolResult:
        """Move an item from its shelf to an empty one."""
        is_possible = self._shelves.get(source) == item and self._is_empty(target)
        if is_possible:
            self._shelves[target] = self._shelves.pop(source)
        return self._outcome(is_possible, ("move", item), f"Moved {item} from {source} to {target}.")

    async def wait(self) -> ToolResult:
        """Do nothing."""
        return self._outcome(True, ("wait", ""), "Waited.")

    def forfeit(self) -> str:
        """Count the current event as wrongly answered, and return the observation that brings the next."""
        self._score(is_right=False)
        return f"Error: no action was taken. {self.event}"

    def _score(self, *, is_right: bool) -> None:
        if self.answered < self._events:
            self.right += is_right
            self.answered += 1
            self.event = self._next_event()

    def _is_empty(self, shelf: str) -> bool:
        return shelf in SHELVES and shelf not in self._shelves

    def _outcome(self, is_possible: bool, action: tuple[str, str], success: str) -> ToolResult:
        """Score an action, and return its result together with the next event."""
        self._score(is_right=is_possible and action == self._wanted)
        report = f"Success: {success}" if is_possible else "Error: that is not possible."
        return ToolResult(is_possible, f"{report} {self.event}")

    def _next_event(self) -> str:
        if self.answered == self._events:
            return "The shift is over."
        verb = self._random.choice(("store", "ship", "move")) if self._unordered else "store"
        item = f"item_{self.answered}" if verb == "store" else self._random.choice(self._unordered)
        self._wanted = (verb, item)
        if verb == "store":
            self._unordered.append(item)
            return f"Shipment arrived containing {item}"
        if verb == "ship":
            self._unordered.remove(item)
            return f"Customer ordered {item}"
        # An item that was never stored has no shelf, so that event cannot be answered rightly.
        shelf = next((shelf for shelf, held in self._shelves.items() if held == item), SHELVES[-1])
        return f"Maintenance required on {shelf}"


def scripted_policy(context: Json) -> Json:
    """Decide as a flawless model would, from only what a model sees."""
    event = _EVENT.search(context["observation"])
    if not event:
        return {"patch": [], "action": None, "done": True}
    phrase, item_or_shelf = event.groups()
    inventory = context["state"]["inventory"]
    shelf = next((shelf for shelf, item in inventory.items() if item_or_shelf in (shelf, item)), "")
    item = inventory.get(shelf, item_or_shelf)
    free_shelf = next(shelf for shelf in SHELVES if shelf not in inventory)

    put = {"op": "set", "path": f"/inventory/{free_shelf}", "value": item}
    take = {"op": "delete", "path": f"/inventory/{shelf}"}
    if phrase == "containing":
        return _decision("store", [put], item=item, shelf=free_shelf)
    if phrase == "ordered":
        return _decision("ship", [take], item=item, shelf=shelf)
    return _decision("move", [take, put], item=item, source=shelf, target=free_shelf)


def _decision(tool: str, patch: list[Json], **arguments: str) -> Json:
    return {"patch": patch, "action": {"name": tool, "arguments": arguments}, "done": False}
