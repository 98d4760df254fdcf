"""Notes and labels are never lost, and can be found again."""

import json

import pytest

from support.workbench import find, mark, words


def read_labels(ran):
    rows = map(json.loads, (ran.folder / "labels.jsonl").read_text().splitlines())
    return [(row["label"], row["note"]) for row in rows]


def test_a_note_is_saved_with_or_without_a_label_and_from_a_stale_tab(start, evalkit):
    ran, client = evalkit("cases=p1"), start()
    stale = client.get("/review")

    mark(client, stale, None, "Too far.")
    assert read_labels(ran) == [("", "Too far.")]
    mark(client, client.get("/review"), "wrong", "Too far.")
    mark(client, client.get("/review"), None, "Too far for Tom.")
    assert read_labels(ran) == [("wrong", "Too far for Tom.")]

    refused = mark(client, stale, "right", "Cheap, though.")
    assert (refused.status_code, "Your note is" in refused.text) == (409, True)
    assert read_labels(ran) == [("wrong", "Too far for Tom.\nCheap, though.")]


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ("Late. Rude.", "Late. Dear.", "Late. Dear. Rude."),
        ("Late. Ru", "Late. Rude.", "Late. Rude."),  # the answer to the first save was lost
        ("Late. Rude.", "Late. Ru", "Late. Rude."),  # the two arrive out of order
        ("Rude.", "Late.", "Rude."),
        ("Rude.", "", "Rude."),
    ],
)
def test_two_edits_of_one_note_are_merged(start, evalkit, first, second, kept):
    ran, client = evalkit("cases=p1"), start()
    mark(client, client.get("/review"), None, "Late.")
    tab = client.get("/review")

    for note in (first, second):
        mark(client, tab, None, note)

    assert read_labels(ran) == [("", kept)]


def test_labels_are_found_again_after_a_newer_run(start, evalkit):
    old, client = evalkit("cases=p1", "name=earlier"), start()
    mark(client, client.get("/review"), "wrong", "<b>Tom</b> cannot pay.")
    new = evalkit("cases=p1", "name=newer")

    page = client.get("/review")

    assert new.folder.name in page.url.path
    assert "You have 1 label and 1 note in earlier" in words(page)
    assert "this case's answer had: wrong <b>Tom</b> cannot pay." in words(page)
    listed = client.get(find(page, 'You have <a href="(.*?)"'))
    assert "<b>Tom</b> cannot pay." in words(listed) and "<b>Tom" not in listed.text + page.text
    assert "you marked it wrong" in words(client.get(f"/review/{old.folder.name}?case=p1"))
    labelled = client.get("/runs?show=labelled").text
    assert old.folder.name in labelled and new.folder.name not in labelled
