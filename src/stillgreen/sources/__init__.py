"""Opens any record of events, and folds it."""
