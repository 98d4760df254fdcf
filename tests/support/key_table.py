"""Writes the manual's table of keys from conf/config.yaml. Run it as a script."""

import re
from pathlib import Path

from evalkit.config.keys import list_root_keys

PAGE = Path(__file__).parents[2] / "docs/config.md"
RENEW = "python tests/support/key_table.py"

_HEAD = "| Key | Default | Meaning |\n|---|---|---|\n"


def renew(page):
    rows = "".join(
        f"| `{key.name}` | `{key.default}` | {_as_markdown(key.meaning)} |\n"
        for key in list_root_keys()
    )
    table = re.search(rf"{re.escape(_HEAD)}((\|.*\n)*)", page)
    return page[: table.start(1)] + rows + page[table.end(1) :]


def _as_markdown(text):
    return re.sub(r"[*|<]", r"\\\g<0>", text)


if __name__ == "__main__":
    PAGE.write_text(renew(PAGE.read_text("utf-8")), "utf-8")
