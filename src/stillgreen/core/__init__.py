"""Events, and the state that is folded from them. Nothing here touches a disk, a clock or a model."""
