"""Measures of agreement on a sparse contingency table. They stay fast with thousands of labels."""

from typing import Any

import numpy as np

_TAIL = 12  # the standard deviations at which a hypergeometric sum is cut off; the probability beyond is under 1e-15


def contingency(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray | None = None) -> Any:
    """Return a sparse table of the total weight, by default the count, of each pair of labels that occur."""
    from scipy.sparse import coo_array

    codes = tuple(np.unique(labels, return_inverse=True)[1].astype(np.int32) for labels in (rows, columns))
    table = coo_array((np.ones(len(rows)) if weights is None else weights, codes))
    table.sum_duplicates()
    return table


def adjusted_mutual_information(table: Any) -> float:
    """Return (I - E[I]) / (mean of the two entropies - E[I]) for a table of counts, as scikit-learn defines it.

    I is the mutual information, and E[I] its mean over all shufflings of one labelling (Vinh, Epps and Bailey, 2010).
    """
    n, row_sums, column_sums = table.sum(), table.sum(axis=1), table.sum(axis=0)
    if table.nnz == len(row_sums) == len(column_sums):  # the labels differ only in their names
        return 1.0
    if 1 in table.shape:
        return 0.0
    information = (table.data / n * np.log(n * table.data / (row_sums[table.row] * column_sums[table.col]))).sum()
    entropy = -sum((sums / n * np.log(sums / n)).sum() for sums in (row_sums, column_sums)) / 2
    expected = _expected_information(row_sums.astype(np.int64), column_sums.astype(np.int64))
    return float((information - expected) / max(entropy - expected, np.finfo(float).eps))


def _expected_information(row_sums: np.ndarray, column_sums: np.ndarray) -> float:
    """Return E[I]: the sum over pairs of labels, of sizes a and b, of the mean of k/n log(nk / ab).

    The number k of points that they share is hypergeometric. Labels of one size share a term, and n points have at
    most sqrt(2n) different sizes.
    """
    from scipy.special import gammaln

    n, total = int(row_sums.sum()), 0.0
    log_factorial = gammaln(np.arange(n + 1) + 1.0)
    sizes, counts = np.unique(column_sums, return_counts=True)
    for a, count in zip(*np.unique(row_sums, return_counts=True), strict=True):
        mean = a * sizes / n
        reach = _TAIL * (np.sqrt(mean) + 2)
        lowest = np.maximum(np.maximum(1, a + sizes - n), mean - reach).astype(np.int64)
        n_terms = np.minimum(np.minimum(a, sizes), mean + reach).astype(np.int64) - lowest + 1
        b = np.repeat(sizes, n_terms)
        k = np.arange(len(b)) + np.repeat(lowest - (np.cumsum(n_terms) - n_terms), n_terms)
        margins = log_factorial[a] + log_factorial[n - a] + log_factorial[b] + log_factorial[n - b] - log_factorial[n]
        cells = log_factorial[k] + log_factorial[a - k] + log_factorial[b - k] + log_factorial[n - a - b + k]
        total += count * np.repeat(counts, n_terms) @ (np.exp(margins - cells) * k / n * np.log(n * k / (a * b)))
    return total


def best_pairing(table: Any) -> float:
    """Return the largest share of the table's weight that a one-to-one pairing of its rows and columns holds."""
    from scipy.sparse import coo_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    table = table if table.shape[0] <= table.shape[1] else table.T  # the solver's work grows with the rows
    # Each row gets an extra column that stands for having no partner. Costs stay above 0, which would mean no edge.
    ceiling = 2 * table.data.max()
    costs = coo_array((ceiling - table.data, (table.row, table.col)), shape=table.shape)
    graph = hstack([costs, ceiling * eye_array(table.shape[0])], format="csr")
    rows, columns = min_weight_full_bipartite_matching(graph)
    partners = np.empty(table.shape[0], np.intp)
    partners[rows] = columns
    return float(table.data[partners[table.row] == table.col].sum() / table.data.sum())
