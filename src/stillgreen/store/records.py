"""The names of the records that a journal keeps beside its events. They are part of the stored format.

A name that ends in a space is a prefix, which is followed by a session's key or a digest.
"""

#: Checkpoints, which can be folded again from the beginning and the events.
STATE = "state"
SESSION = "session "

#: What was read of a workspace, which can be read again: its graph, the changes that the graph has not taken in, and
#: the files of each part of a package.
PACKAGE_GRAPH = "packages graph"
PACKAGE_BACKLOG = "packages backlog"
PACKAGE_FILES = "packages files "
#: These three begin so.
PACKAGES = "packages "

#: The rest are the only copy of what they hold.
#: The state before the oldest event that is still kept.
BEGINNING = "beginning"
#: Each file's stat and digest at the latest scan.
FILE_INDEX = "index"
#: What a sync needs from the one before: calls under way, and how far each transcript has been read.
SYNC_STATE = "memory"
#: The number of the last event that was redacted by older rules. When the rules come to catch more, raise the number
#: in this name: a journal without the record is redacted again as it is read.
OLDER_REDACTION = "redaction 2"
#: Who holds the write lease.
WRITE_LEASE = "lease"
#: How far a session's advisor has come.
ADVISOR_CURSOR = "advising "
#: An initial context as it was compiled, by its digest.
CONTEXT = "context "
#: Which set of hooks delivers a session's initial context.
CONTEXT_HOOK_SCOPE = "context carrier "
