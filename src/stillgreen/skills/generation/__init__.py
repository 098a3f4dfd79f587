"""Making a skill's definition from documents, and keeping it tied to them."""
