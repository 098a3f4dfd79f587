"""Grades a change to a file by its text: to which kinds of check could it matter?

It is pure, and errs in one direction: in doubt, a change is material. Pygments and the parsers are loaded only for a
change that may be cosmetic.
"""

from stillgreen.content.grading import MAX_GRADED_CHARS, grade, is_plainly_material

__all__ = ["MAX_GRADED_CHARS", "grade", "is_plainly_material"]
