import pytest

from bregman_seg import read_labels
from bregman_seg.io import read_onsets

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
BOXES = "1\tSpectrogram 1\t1\t0.3\t0.85\t2100.5\t4000", "2\tSpectrogram 1\t1\t0.9\t1.35\t3050.2\t5000"


def raven(names, first, second):
    return f"{RAVEN}\t{names}\n{BOXES[0]}\t{first}\n{BOXES[1]}\t{second}\n"


@pytest.mark.parametrize(
    "text",
    [
        raven("Species", "wren", "tit"),
        raven("Bird", "wren", "tit"),
        raven(
            "Begin File\tBegin Date\tPeak Freq (Hz)\tBird",
            "a.wav\t2024/05/01\t3000\twren",
            "a.wav\t2024/05/01\tNA\ttit",
        ),
        raven("Annotation\tSpecies\tNotes", "\twren\tfaint", "\ttit\t"),
        raven("Common Name\tSpecies Code\tConfidence", "Wren\twren\t0.9", "Great Tit\ttit\t0.8"),
        "start,end,duration,species\n0.3,0.85,0.55,wren\n0.9,1.35,0.45,tit\n",
        "start,end,observer,species,confidence\n0.3,0.85,AB,wren,high\n0.9,1.35,AB,tit,low\n",
        "start,end,level,who\n0.3,0.85,-20,wren\n0.9,1.35,n/a,tit\n",
        "Anfang;Ende;Dauer;Art\n0,3;0,85;0,55;wren\n0,9;1,35;0,45;tit\n",
        "Name\tStart\tDuration\tTime Format\tType\tDescription\n"
        "wren\t0:00.300\t0:00.550\tdecimal\tCue\tloud\ntit\t0:00.900\t0:00.450\tdecimal\tCue\t\n",
        "#,Name,Start,End,Length\nR1,wren,0:00.300,0:00.850,0:00.550\nR2,tit,0:00.900,0:01.350,0:00.450\n",
        "name,start,end,type\na.wav,0.3,0.85,wren\na.wav,0.9,1.35,tit\n",
        "clip,start,end,bird\n1.wav,0.3,0.85,wren\n2.wav,0.9,1.35,tit\n",
        "Begin Time - hh:mm:ss.ms\tEnd Time - ss.msec\tcalls\n00:00:00.300\t0.85\twren\n00:00:00.900\t1.35\ttit\n",
        "IN FILE,OFFSET,DURATION,TIME,MANUAL ID\na.wav,0.3,0.55,05:30:01,wren\na.wav,0.9,0.45,05:30:02,tit\n",
        "filename\tonset\toffset\tevent_label\na.wav\t0.3\t0.85\twren\na.wav\t0.9\t1.35\ttit\nb.wav\t\t\t\n",
        "0.3\t0.85\t\twren\n0.9\t1.35\t\ttit\n",
        "0.3,0.85,0.55,wren\n0.9,1.35,0.45,tit\n",
        "0.3 0.85 0.55 wren\n0.9 1.35 0.45 tit\n",
        "0.3 0.85 wren 0.97\n0.9 1.35 tit 1\n",
        '[{"start": 0.3, "end": 0.85, "hz": 2100, "bird": "wren"}, {"start": 0.9, "end": 1.35, "bird": "tit"}]',
    ],
)
def test_the_label_is_in_a_column_known_for_it_or_the_only_one_with_text(saved, text):
    assert list(read_labels(saved(text))) == [(0.3, 0.85, "wren"), (0.9, 1.35, "tit")]


@pytest.mark.parametrize(
    ("text", "column", "labels"),
    [
        (raven("Bird\tObserver", "wren\tAB", "tit\tAB"), "bird", ["wren", "tit"]),
        (raven("Species\tCall Type", "wren\tsong", "wren\talarm"), "Call Type", ["song", "alarm"]),
        (raven("Annotation\tNotes", "\tfaint", "\tloud"), "none", ["", ""]),
        (raven("Species\tAnnotation", "wren\t", "tit\tcheck this"), "Species", ["wren", "tit"]),
        (raven("Peak Freq Contour (Hz)", "1000.0;1200.0", "900.0;950.5"), "none", ["", ""]),
        (raven("ID\tComment", "7\tfaint", "8\t"), "ID", [7, 8]),
        ("start,end,type,comment\n0.3,0.85,1,faint\n0.9,1.35,2,noisy\n", "type", [1, 2]),
        (raven("Individual", "7", "8"), 8, [7, 8]),
        (raven("Begin File", "a.wav", "a.wav"), "none", ["", ""]),
        ("start,end,duration\n0.3,0.85,0.55\n0.9,1.35,0.45\n", "none", ["", ""]),
        ("Anfang,Ende,Klasse\n0.3,0.85,7\n0.9,1.35,8\n", "Klasse", [7, 8]),
        ("0.3\t0.85\t0.55\n0.9\t1.35\t0.45\n", "3", ["0.55", "0.45"]),
        ("0.3\t0.85\tAB\twren\n0.9\t1.35\tAB\ttit\n", 4, ["wren", "tit"]),
    ],
)
def test_any_other_table_is_refused_until_its_column_is_given(saved, text, column, labels):
    with pytest.raises(ValueError, match=r"which column holds the labels: 1 '.*', 2 '.*', 3 '.*--label-column"):
        read_labels(saved(text))
    assert read_labels(saved(text), label_column=column).labels.tolist() == labels
    assert read_onsets(saved(text)).tolist() == [0.3, 0.9]


def test_a_column_that_is_not_there_is_refused(saved):
    with pytest.raises(ValueError, match=r"no column 'Specie'; the columns are 1 'Selection', .* 8 'Species'"):
        read_labels(saved(raven("Species", "wren", "tit")), label_column="Specie")


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("0\t1\t1\n1\t3\t2\n", [1, 2]),
        ("0 1 60.5\n1 3 62\n", ["60.5", "62"]),
        ("start,end,note\n0,1,60\n1,3,62\n", [60, 62]),
        ("start,end,class,remark\n0,1,4,ok\n1,3,5,\n", [4, 5]),
        ("start,end,cluster,annotator\n0,1,4,AB\n1,3,5,AB\n", [4, 5]),
        ("0.0 1.5 section 1.1\n1.5 3.0 section 1.2\n", ["section 1.1", "section 1.2"]),
        ("start,end,label\n0,1,kick.wav\n1,3,kick.wav\n", ["kick.wav", "kick.wav"]),
        ("0 1 2 birds\n1 3 1 bird\n", ["2 birds", "1 bird"]),
    ],
)
def test_anything_is_a_label_where_labels_are_known_to_stand(saved, text, labels):
    assert read_labels(saved(text)).labels.tolist() == labels


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,5.0,5.5,wren\n2,6.0,6.5,tit\n3,7.0,7.5,tit\n", "4 columns where 3"),
        ("0.3,0.85,wren\n0.9,1.35,tit, great\n", "line 2: 4 columns where 3"),
        ("Nr,Anfang,Ende,Art\n1,5.0,5.5,wren\n2,6.0,6.5,tit\n3,7.0,7.5,tit\n", "no column is named start"),
        ("0.5,1,0.75,wren\n1.5,2,0.3,tit\n2.4,3,0.5,jay\n", "4 columns where 3"),
        ("0.5,440.2,0.75\n2.0,220.1,0.5\n3.0,330.3,0.4\n", "second column does not seem to hold ends"),
        ("start,hz,label\n0.3,2100,wren\n0.9,3000,tit\n", "only points"),
        ("Name\tStart\tDuration\tTime Format\nwren\t14400\t26400\t48000 Hz\n", "line 2: its times are in '48000 Hz'"),
    ],
)
def test_columns_that_may_not_be_times_in_seconds_are_refused(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_labels(saved(text))


def test_a_detectors_overlapping_windows_without_a_header(saved):
    text = "0.0\t3.0\twren\t0.9\n0.0\t3.0\ttit\t0.8\n0.5\t3.5\ttit\t0.7\n1.0\t4.0\ttit\t0.7\n"
    assert list(read_labels(saved(text))) == [(0, 3, "tit+wren"), (3, 4, "tit")]


def test_reapers_points_are_onsets(saved):
    text = "#,Name,Start,End,Length\nM1,hit,0:00.500,,\nR1,roll,0:01.000,0:02.000,0:01.000\n"
    assert read_onsets(saved(text)).tolist() == [0.5, 1]


def test_the_tiers_of_a_table_are_kept_apart(saved):
    path = saved("tmin\ttier\ttext\ttmax\n0\twords\thi\t1\n0\tphones\th\t0.25\n")
    with pytest.raises(ValueError, match="tiers are 1 'words', 2 'phones'"):
        read_labels(path)
    assert list(read_labels(path, tier="phones")) == [(0, 0.25, "h")]


def test_which_column_names_the_recording(saved):
    path = saved("wav,take,start,end,label\na.wav,A,0,1,x\na.wav,B,1,2,y\nb.wav,B,2,3,z\n")
    assert read_labels(path, recording="a").labels.tolist() == ["x", "y"]
    assert read_labels(path, recording="B", file_column="take").labels.tolist() == ["y", "z"]
    assert read_labels(path, file_column="none").labels.tolist() == ["x", "y", "z"]
