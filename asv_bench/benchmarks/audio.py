"""Audio through pipelines, recipes, streams and the command line, beside librosa and hmmlearn."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import librosa
import numpy as np
import soundfile
from hmmlearn.hmm import GaussianHMM
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

import bregman_seg as bs

from .data import make_audio
from .timing import Case, seconds

Times = tuple[float, float]
LIBROSA_SCRIPT = "import sys, librosa; y, sr = librosa.load(sys.argv[1]); print(librosa.onset.onset_detect(y=y, sr=sr))"


def mfcc_and_hmmlearn(samples: np.ndarray, sr: int) -> np.ndarray:
    """What people do today, with 16 frames to half a second."""
    hop = round(sr / 32)
    mfcc = librosa.feature.mfcc(y=samples, sr=sr, n_fft=2 ** round(np.log2(3 * hop)), hop_length=hop, n_mels=64)
    X = scale(mfcc.T.astype(float))
    return GaussianHMM(10, n_iter=50, transmat_prior=1.01, random_state=0).fit(X).predict(X)


def stft(duration: float, dtype: str) -> Times:
    samples, ours = make_audio(duration, 22050).astype(dtype), bs.STFT()
    return seconds(partial(ours.transform, samples)), seconds(lambda: np.abs(librosa.stft(samples)))


def onsets(duration: float, sr: int, **params: bool) -> Times:
    samples = make_audio(duration, sr)

    def peer() -> np.ndarray:
        return librosa.onset.onset_detect(y=librosa.resample(samples, orig_sr=sr, target_sr=22050), units="time")

    return seconds(partial(bs.detect_onsets, samples, sr, **params)), seconds(peer)


def learned_onsets() -> Times:
    samples = make_audio(180, 44100)
    return seconds(lambda: bs.ICASurpriseOnset(sr=44100, random_state=0).fit(samples).predict(samples)), 180


def segment(duration: float, **params: bool) -> Times:
    samples = make_audio(duration, 44100)
    return seconds(partial(bs.segment, samples, 44100, n_states=10, **params)), seconds(
        partial(mfcc_and_hmmlearn, samples, 44100)
    )


def own_pipeline() -> Times:
    samples = make_audio(600, 44100)
    steps = (
        bs.STFT(4096, 1378, sr=44100, n_mels=64),
        bs.SpectrumNormalizer(),
        bs.BregmanHMM(10, divergence="kl", random_state=0),
    )
    return seconds(partial(make_pipeline(*steps).fit_predict, samples)), seconds(
        partial(mfcc_and_hmmlearn, samples, 44100)
    )


def python(*arguments: str) -> float:
    return seconds(partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True), budget=2)


def command(*arguments: str, script: str = "import sklearn.cluster", grace: float = 0) -> Times:
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "clip.wav"))
        soundfile.write(path, make_audio(10, 44100) / 2, 44100)
        return python("-m", "bregman_seg", *arguments, path), python("-c", script, path) + grace


CASES = {
    "STFT, 3 min, float32": Case("librosa", 2, partial(stft, 180, "float32")),
    "STFT, 3 min, float64": Case("librosa", 2, partial(stft, 180, "float64")),
    "STFT, 2 s, float32": Case("librosa", 2, partial(stft, 2, "float32")),
    "detect_onsets, 3 min, 44.1 kHz": Case("librosa", 2, partial(onsets, 180, 44100)),
    "detect_onsets, 3 min, 22.05 kHz": Case("librosa", 2, partial(onsets, 180, 22050)),
    "detect_onsets, 3 min, 44.1 kHz, online": Case("librosa", 2, partial(onsets, 180, 44100, online=True)),
    "detect_onsets, 5 s, 44.1 kHz": Case("librosa", 2, partial(onsets, 5, 44100)),
    "ICASurpriseOnset, fit and predict, 3 min": Case("real time", 50, learned_onsets),
    "segment, 10 min, 10 states": Case("MFCC and hmmlearn", 2, partial(segment, 600)),
    "segment, 10 s, 10 states": Case("MFCC and hmmlearn", 2, partial(segment, 10)),
    "segment, 10 min, 10 states, online": Case("real time", 50, lambda: (segment(600, online=True)[0], 600)),
    "STFT, SpectrumNormalizer, BregmanHMM pipeline, 10 min": Case("MFCC and hmmlearn", 2, own_pipeline),
    "command line, --help": Case("0.3 s", 1, lambda: (python("-m", "bregman_seg", "--help"), 0.3)),
    "command line, segment, 10 s": Case(
        "sklearn's import + 0.7 s", 1, partial(command, "segment", "-k", "8", grace=0.7)
    ),
    "command line, onsets, 10 s": Case("a librosa script", 2, partial(command, "onsets", script=LIBROSA_SCRIPT)),
}
