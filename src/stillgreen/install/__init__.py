"""Sets hosts up, takes our entries out again, and checks a set-up."""
