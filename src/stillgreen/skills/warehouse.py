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
    """The events depend on the seed alone. Each counts as right if the one action taken for it is."""

    def __init__(self, events: int, seed: int = 42) -> None:
        self.right = self.answered = 0
        self._events, self._random = events, random.Random(seed)
        self._shelves: dict[str, str] = {}
        self._owed: list[str] = []
        self._wanted = ("", "")
        self.event = self._next_event()
        self.tools = [Tool.from_function(action) for action in (self.store, self.ship, self.move, self.wait)]

    async def store(self, item: str, shelf: str) -> ToolResult:
        """Put an item that has arrived on an empty shelf."""
        if is_valid := shelf in SHELVES and shelf not in self._shelves and self._wanted == ("store", item):
            self._shelves[shelf] = item
        return self._outcome(is_valid, ("store", item), f"Stored {item} on {shelf}.")

    async def ship(self, item: str, shelf: str) -> ToolResult:
        """Send an item away from its shelf."""
        if is_valid := self._shelves.get(shelf) == item:
            del self._shelves[shelf]
        return self._outcome(is_valid, ("ship", item), f"Shipped {item} from {shelf}.")

    async def move(self, item: str, source: str, target: str) -> ToolResult:
        """Move an item from its shelf to an empty one."""
        if is_valid := self._shelves.get(source) == item and target in SHELVES and target not in self._shelves:
            self._shelves[target] = self._shelves.pop(source)
        return self._outcome(is_valid, ("move", item), f"Moved {item} from {source} to {target}.")

    async def wait(self) -> ToolResult:
        """Do nothing."""
        return self._outcome(True, ("wait", ""), "Waited.")

    def _outcome(self, is_valid: bool, action: tuple[str, str], success: str) -> ToolResult:
        if self.answered < self._events:
            self.right += is_valid and action == self._wanted
            self.answered += 1
            self.event = self._next_event()
        return ToolResult(
            is_valid, f"{f'Success: {success}' if is_valid else 'Error: that is not possible.'} {self.event}"
        )

    def _next_event(self) -> str:
        if self.answered == self._events:
            return "The shift is over."
        verb = self._random.choice(("store", "ship", "move")) if self._owed else "store"
        item = f"item_{self.answered}" if verb == "store" else self._random.choice(self._owed)
        self._wanted = (verb, item)
        if verb == "move":  # an item that was never stored has no shelf, so that event cannot be answered rightly
            return (
                f"Maintenance required on {next((s for s, held in self._shelves.items() if held == item), SHELVES[-1])}"
            )
        self._owed = [*self._owed, item] if verb == "store" else [other for other in self._owed if other != item]
        return f"Shipment arrived containing {item}" if verb == "store" else f"Customer ordered {item}"


def scripted_policy(context: Json) -> Json:
    """Stands in for a model. It sees only what a model would."""
    inventory = context["state"]["inventory"]
    found = re.search(r"(containing|ordered|required on) (\w+)$", context["observation"])
    if not found:
        return {"patch": [], "action": None, "done": True}
    free, name = next(shelf for shelf in SHELVES if shelf not in inventory), found[2]
    shelf = next((shelf for shelf, item in inventory.items() if name in (shelf, item)), "")
    item = inventory.get(shelf, name)
    put, take = (
        {"op": "set", "path": f"/inventory/{free}", "value": item},
        {"op": "delete", "path": f"/inventory/{shelf}"},
    )
    tool, arguments, patch = {
        "containing": ("store", {"shelf": free}, [put]),
        "ordered": ("ship", {"shelf": shelf}, [take]),
        "required on": ("move", {"source": shelf, "target": free}, [take, put]),
    }[found[1]]
    return {"patch": patch, "action": {"name": tool, "arguments": {"item": item} | arguments}, "done": False}
