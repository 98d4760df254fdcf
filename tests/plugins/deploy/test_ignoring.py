import shutil
import subprocess

import pytest

from evalkit_plugins.deploy.packing import Packing
from support.own import write
from support.programs import need

NAMES = ("a.csv", "b.log", "keep.log", "my notes.md", "build/c.txt", "data/raw/d.csv", "data/e.csv")
FILES = {f"apps/bot/{under}{name}": "" for under in ("", "sub/") for name in NAMES}


def packed(folder):
    return {each.relative_to(folder).as_posix() for each in Packing([]).files_of(folder)}


@pytest.mark.parametrize(
    "ignores",
    [
        {"apps/bot/.gitignore": "data/raw/\n/a.csv\n*.log\n!keep.log\n"},
        {"apps/bot/.gitignore": "\ufeff**/raw\r\nmy notes.md  \r\n!\r\nbuild\\\r\na.csv/\r\n"},
        {"apps/bot/.gitignore": "*.log\n", "apps/bot/sub/.gitignore": "!b.log\n/data/*.csv\n"},
        {"apps/bot/.gitignore": "data/*\n!data/e.csv\nbuild/\n!build/c.txt\n"},
        {"apps/bot/.gitignore": "*\n!*/\n!*.csv\n"},
        {".gitignore": "apps/bot/data/\n*.log\n", "apps/.gitignore": "!keep.log\nbot/sub/build\n"},
        {"apps/bot/.gitignore": "raw\n*.log\n!data/\n!sub/\n"},
        {"apps/bot/.gitignore": "data/**\n!data/e.csv\n"},
        {".git/info/exclude": "*.csv\n", ".gitignore": "!e.csv\n"},
    ],
)
@pytest.mark.oldest_adk
def test_it_packs_what_git_would_add(tmp_path, ignores):
    need(shutil.which("git"), "needs git")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    write(tmp_path, FILES | ignores)
    bot = tmp_path / "apps" / "bot"

    ask = ["git", "-c", "core.excludesFile=", "ls-files", "--others", "--exclude-standard"]
    added = subprocess.check_output(ask, cwd=bot, text=True).splitlines()

    assert packed(bot) == {name for name in added if not name.endswith(".gitignore")}


@pytest.mark.parametrize("pattern", ["apps/", "*"])
def test_an_agent_in_an_ignored_folder_is_still_packed(tmp_path, pattern):
    write(tmp_path, FILES | {".git/HEAD": "", ".gitignore": pattern})
    assert len(packed(tmp_path / "apps" / "bot")) == len(FILES)
