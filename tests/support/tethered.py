"""Starts a program that cannot outlive the test run, even if the run is killed.

The program leads a session, and so a process group, of its own. Beside it in that group is a small shell, the guard,
which waits on a pipe from the test. When the test writes to the pipe, or dies, the guard signals its own group.

So nobody signals by number. The guard is a member of the group that it ends, which therefore cannot be a stranger's,
however long ago the program itself was reaped.
"""

import os
import shutil
import subprocess

GUARDED = '(read -r -u {pipe}; kill -{signal} 0) </dev/null >/dev/null 2>&1 & exec "$@" {pipe}<&-'


class Tethered(subprocess.Popen):
    """A `Popen` that ends, with all of its process group, at `end()`, at the end of a `with`, or when we die."""

    def __init__(self, command, *, signal="KILL", **options):
        # We keep the reading end open too, so that writing cannot fail if the guard has been killed with its group.
        self._pipe = os.pipe()
        guards_end = self._pipe[0]
        script = GUARDED.format(pipe=guards_end, signal=signal)
        guarded = [shutil.which("bash"), "-c", script, "tethered", *command]
        super().__init__(guarded, start_new_session=True, pass_fds=[guards_end], **options)

    def end(self):
        """End the program and whatever it has left in its group. It may be called again."""
        if self._pipe:
            reading, writing = self._pipe
            self._pipe = None
            os.write(writing, b"\n")  # closing is not enough while a forked child of ours holds the pipe
            os.close(writing)
            os.close(reading)
        self.wait(timeout=60)

    def __exit__(self, *error):
        self.end()
        super().__exit__(*error)
