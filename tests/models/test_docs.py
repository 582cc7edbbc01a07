import inspect

from bregman_seg.models.docs import documented


def test_sections_follow_the_signature_and_later_descriptions_win():
    @documented(
        "tol : float\n    First.\nsize : int\n    Two\n    lines.\n", "tol : float\n    Last.\n", attributes="n_iter_"
    )
    class Toy:
        """A toy.

        Examples
        --------
        """

        def __init__(self, size, tol): ...

    before, after = inspect.getdoc(Toy).split("Attributes\n----------\n")
    assert before == "A toy.\n\nParameters\n----------\nsize : int\n    Two\n    lines.\ntol : float\n    Last.\n\n"
    assert after.startswith("n_iter_ : int\n")
    assert after.endswith("\n\nExamples\n--------")
