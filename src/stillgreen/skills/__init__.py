"""Skills on bounded state: definitions, the one write path, the managed loop, tasks and generation."""
