"""Lloyd's algorithm, for a sample and for all the frames, with or without a price for each switch."""

from collections.abc import Callable
from typing import Protocol


class Clustering(Protocol):
    """Centres, and labels that are the best for them."""

    is_stable: bool  # whether the latest labels changed too little to be worth another step

    def move_centres(self) -> bool:
        """Move each centre to the average of its frames, and return whether they all stayed nearly where they were."""

    def assign(self) -> None:
        """Give the frames the labels that cost least."""

    def objective(self) -> float:
        """Return the total cost of the labels."""


def lloyd(
    clustering: Clustering, max_iter: int, report: Callable[[int, float], None] | None = None
) -> tuple[int, bool]:
    """Improve the clustering in place. Return the iterations, as scikit-learn counts them, and whether it converged."""
    for n_iter in range(1, max_iter + 1):
        if report:
            report(n_iter, clustering.objective())
        if clustering.is_stable:
            return n_iter, True
        settled = clustering.move_centres()
        clustering.assign()
        if settled:
            return n_iter, True
    return max_iter, clustering.is_stable
