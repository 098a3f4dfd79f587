"""The schema that an endpoint is asked to hold a decision to, and the finding of a decision in a reply.

A schema only guides the model. Whatever it lets through is still checked against the skill's own schemas.
"""
