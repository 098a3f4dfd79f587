"""What the model sees: initial context, projection and pruning. Nothing here knows a host."""
