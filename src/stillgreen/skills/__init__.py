"""Skills on bounded state: definitions, the one write path, the managed loop, tasks and generation.

The public faces are `store`, `runtime`, `tasks_api`, `definition` and `models`. Behind them, every change to a run goes
through `service`, and every step of a model through `loop`.
"""
