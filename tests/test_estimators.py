"""The shape of the public estimators, and of the package's classes."""

import ast
import inspect
import re
from collections import Counter
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

import bregman_seg

PUBLIC = [getattr(bregman_seg, name) for name in bregman_seg.__all__]
ESTIMATORS = [cls for cls in PUBLIC if inspect.isclass(cls) and issubclass(cls, BaseEstimator)]
ENTRY = re.compile(r"^(\w+(?:, \w+)*)(?: : (.*))?\n +\S", re.MULTILINE)


def described(cls):
    """Return the name and the stated type of each entry under Parameters."""
    section = re.search(r"^Parameters\n-+\n(.*?)(?=^[\w ]+\n-+\n|\Z)", inspect.getdoc(cls), re.MULTILINE | re.DOTALL)
    return [(name, kind) for names, kind in ENTRY.findall(section[1] if section else "") for name in names.split(", ")]


def stated_default(kind):
    if "default=" in kind:
        return ast.literal_eval(kind.partition("default=")[2])
    return None if kind.endswith("optional") else inspect.Parameter.empty


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_an_estimator_is_at_most_three_of_our_classes_deep(cls):
    ours = [base.__name__ for base in cls.__mro__ if base.__module__.startswith("bregman_seg.")]
    assert len(ours) <= 3, ours


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_the_docstring_describes_each_parameter_once_with_its_default(cls):
    parameters, entries = inspect.signature(cls).parameters, described(cls)
    assert sorted(name for name, _ in entries) == sorted(parameters)
    stated = {name: stated_default(kind) for name, kind in entries if kind}  # one with no type refers to a base class
    assert stated == {name: parameters[name].default for name in stated}


def test_no_two_classes_share_a_name():
    trees = [ast.parse(path.read_text("utf-8")) for path in Path(bregman_seg.__file__).parent.rglob("*.py")]
    counts = Counter(node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert "BregmanHMM" in counts
    assert [name for name, count in counts.items() if count > 1] == []
