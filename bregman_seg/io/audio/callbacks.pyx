"""Carry an exception out of a function that FFmpeg calls.

PyAV swallows a KeyboardInterrupt or SystemExit in a callback, and FFmpeg goes on as if nothing had happened. This guard
is compiled because Python raises those on entering a Python function, before any ``try`` in it could catch them.
"""


cdef class Guard:
    """Keeps the first exception of the functions that it wraps. Leaving a ``with`` block on it raises that one."""

    cdef object error

    def wrap(self, function, failure):
        """Return `function`, made to return `failure` from the first exception on."""

        def guarded(*arguments):
            if self.error is None:
                try:
                    return function(*arguments)
                except BaseException as error:
                    self.error = error
            return failure

        return guarded

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.error is not None:
            raise self.error from None
