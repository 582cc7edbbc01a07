import numpy as np
from numpy.testing import assert_allclose

from bregman_seg.audio.onset.densities import untrained
from bregman_seg.audio.onset.frames import OnsetFramer
from bregman_seg.audio.onset.novelty import RISE, SURPRISE, ConditionalNovelty, PaperNovelty

from .signals import SR, noise, tone

NOTE = np.r_[np.zeros(SR // 2), tone(np.full(SR // 2, 440))]


def push(novelty, samples):
    return novelty.push(OnsetFramer(novelty.framing).push(samples[:, None]))


def test_only_the_start_of_a_steady_note_is_a_surprise_whatever_its_gain():
    loud, quiet = (push(ConditionalNovelty(SR, None, 0), gain * NOTE)[:, SURPRISE] for gain in (1, 2**-10))
    assert_allclose(loud, quiet)
    assert 50 <= loud.argmax() <= 53
    assert loud[:50].max() == 0
    assert loud[60:].max() < 0.01 * loud.max()


def test_lookahead_delays_the_rows_and_ignores_a_faint_sound_before_a_loud_one():
    samples = NOTE + 1e-5 * noise(1)
    ahead, causal = ConditionalNovelty(SR, None, 60), ConditionalNovelty(SR, None, 0)
    rows = push(ahead, samples)
    assert (len(rows), len(ahead.flush())) == (40, 60)
    assert rows[:, SURPRISE].max() == 0 < push(causal, samples)[:40, SURPRISE].max()


def test_the_papers_surprise_stays_high_in_a_note_but_its_rise_does_not():
    rows = push(PaperNovelty(SR, untrained("energy", 96), 96), NOTE)
    assert rows[60:, SURPRISE].min() > rows[:50, SURPRISE].max()
    assert rows[60:, RISE].max() < 0.05 * rows[:, RISE].max()
