"""Line and branch coverage of lib/, with the tests that reach each line."""


class CoverageError(Exception):
    """Coverage could not be measured or shown truthfully. The message names the cause."""
