import pandas as pd

from bregman_seg.features.embedding import DelayEmbedding


def test_columns_are_the_present_then_the_past():
    frame = pd.DataFrame({"a": [1.0, 2.0, 3.0], "b": [4.0, 5.0, 6.0]}, index=[7, 8, 9])
    result = DelayEmbedding(2).set_output(transform="pandas").fit_transform(frame)
    assert list(result.index) == [7, 8, 9]
    assert result.to_dict("list") == {
        "a_delay0": [1, 2, 3],
        "b_delay0": [4, 5, 6],
        "a_delay1": [1, 1, 2],
        "b_delay1": [4, 4, 5],
    }


def test_history_does_not_cross_sequences():
    first, second = DelayEmbedding(2).fit_transform([[[1.0], [2.0]], [[5.0]]])
    assert (first.tolist(), second.tolist()) == ([[1, 1], [2, 1]], [[5, 5]])
