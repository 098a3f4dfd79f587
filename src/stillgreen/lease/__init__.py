"""The optional write lease, which keeps two agents from writing in one checkout at once."""
