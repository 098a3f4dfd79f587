"""What a host is told in reply to a hook.

There is a module for each kind of hook: `respond` for the ordinary one, `initial_context` and `writes`. `requests`
answers the further questions of an extension.
"""
