"""What the manual and `--help` say of each key comes from conf/."""

from evalkit.config.keys import Key, list_options, list_root_keys
from support import key_table


def test_the_manuals_table_is_up_to_date():
    page = key_table.PAGE.read_text("utf-8")

    assert page == key_table.renew(page), f"Renew it with: {key_table.RENEW}"


def test_every_root_key_has_a_meaning():
    assert [key.name for key in list_root_keys() if not key.meaning] == []


def test_a_key_has_its_default_and_its_comment():
    assert list_root_keys("repeats") == [Key("repeats", "1", "attempts at each case")]
    samples = Key("judge.rubric.samples", "3", "gradings of each attempt")
    assert samples in list_options("judge", "rubric")
    assert ("world.generate.test", "60") in [
        (key.name, key.default) for key in list_options("world", "dinner")
    ]
