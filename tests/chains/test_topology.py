import numpy as np
import pytest

from bregman_seg.chains.topology import Topology


@pytest.mark.parametrize(
    ("topology", "labels", "arcs"),
    [
        (Topology(3), [0, 1, 2], "01 02 10 12 20 21"),
        (Topology(3, moves="left_to_right"), [0, 1, 2], "01 12"),
        (Topology(3, moves="cyclic"), [0, 1, 2], "01 12 20"),
        (Topology(3, background=1), [0, 1, 2], "01 10 12 21"),
        (Topology(2, moves=np.array([[True, False], [True, True]])), [0, 1], "10"),
        (Topology(2, 2), [0, 0, 1, 1], "01 10 12 23 30 32"),
        (Topology(3, 2, background=0), [0, 1, 1, 2, 2], "01 03 12 20 34 40"),
    ],
)
def test_hidden_states_and_their_arcs(topology, labels, arcs):
    assert topology.labels.tolist() == labels
    assert [f"{i}{j}" for i, j in np.argwhere(topology.arcs())] == arcs.split()


def test_a_move_between_labels_goes_from_a_last_state_to_a_first():
    moves = Topology(2, 2).between_states(np.array([[0, 0.3], [0.6, 0]]))
    assert moves.tolist() == [[0, 1, 0, 0], [0, 0, 0.3, 0], [0, 0, 0, 1], [0.6, 0, 0, 0]]
