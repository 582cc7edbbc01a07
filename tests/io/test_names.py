import pytest

from bregman_seg.io.names import is_audio_name, numbered, pair_names, plain, recording_stem


def test_names_that_collide_are_numbered():
    assert numbered(["a", "b", "A", "a"]) == ["a", "b", "A_2", "a_3"]
    assert len(set(numbered(["a", "a", "a_2"]))) == 3


def test_accents_and_spaces_have_one_spelling():
    assert plain(" e\N{COMBINING ACUTE ACCENT}\N{NO-BREAK SPACE}x ") == "\N{LATIN SMALL LETTER E WITH ACUTE} x"


@pytest.mark.parametrize("ending", [".txt", ".TextGrid", ".Table.1.selections.txt", ".BirdNET.selection.table.txt"])
def test_a_label_file_is_named_after_its_recording(ending):
    assert recording_stem(f"labels/day.1{ending}") == "day.1"


def test_only_the_extension_makes_an_audio_name():
    assert [is_audio_name(name) for name in ("a.WAV", "wav", "a.wav.txt")] == [True, False, False]


def test_recordings_pair_up_however_they_are_spelt():
    ours, theirs = ["x/a.wav", "y/a.wav", "my song.flac", "alone"], ["C:\\y\\a.wav", "x/a", "my_song"]
    assert pair_names(ours, theirs, "") == {"x/a.wav": "x/a", "y/a.wav": "C:\\y\\a.wav", "my song.flac": "my_song"}


def test_a_name_that_fits_two_recordings_is_refused():
    with pytest.raises(ValueError, match="whether a is x/a or y/a in the table"):
        pair_names(["a"], ["x/a", "y/a"], "in the table")
