"""What a figure really shows, once it is rendered."""

from io import BytesIO
from xml.etree import ElementTree

import numpy as np
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg


def texts(figure):
    """Every string in the figure. Mathtext would come out in pieces, or not at all."""
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(file := BytesIO(), format="svg")
    return [element.text for element in ElementTree.fromstring(file.getvalue()).iterfind(".//{*}text")]


def colors_at(ax, points, transform=None):
    """The RGB colours of the pixels at these data coordinates."""
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    x, y = (transform or ax.transData).transform(points).astype(int).T
    return np.asarray(canvas.buffer_rgba())[::-1][y, x, :3] / 255
