"""The checks of `blueprint review`, which find what a change in progress is still missing.

`review` runs them, `diff` reads the change, and `findings` has what they return. The checks are in `undefined_names`,
`migrations`, `conventions` and `forgotten_files`.

To add a check, write a function that yields `DiffFinding`s, in the module of its subject or a new one here, and call it
from `run_checks` in `review.py`. For a new kind of finding, also add a `Cause` in `findings.py` and its sentence in
`nodes/briefs/review_page.py`.
"""
