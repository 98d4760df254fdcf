"""Gives the real tools a database of their own in each attempt."""

from library import db

KEYS = {"members": "card", "books": "title", "loans": "id", "holds": "id"}


class Library:
    real_tools = ("*",)  # all of them act only on this database, so evalkit may try them out

    def __enter__(self):
        self._db = db.connect(":memory:")
        self._token = db.connection.set(self._db)

    def __exit__(self, *error):
        db.connection.reset(self._token)
        self._db.close()

    def snapshot(self):
        """Every table, with its rows by their keys."""
        return {table: self._read(table, key) for table, key in KEYS.items()}

    def _read(self, table, key):
        rows = map(dict, self._db.execute(f"SELECT * FROM {table}"))
        return {str(row.pop(key)): row for row in rows}
