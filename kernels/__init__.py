"""Compiled kernels: arrays in, arrays out. Private to fastslp."""


class CompilerOff(RuntimeError):
    """A kernel was called while Numba is told not to compile."""
