"""The history of jobs: the only SQL in flakewarden. Start at `store.py`.

`schema.py` has the tables, and `database.py` the connections. A job goes in through `writing.py`, and all of them come
out as one snapshot through `loading.py`. `notes.py` lists what else is kept, and `transfer.py` exports and imports.
"""
