"""This package imports files and rows into a study.

`reader` reads and checks every input into a `PendingImport`, without changing the study. `writer` then stores that in
one transaction. The other modules each handle one kind of record, or one special case.
"""
