"""Getting along with the machine's other processes."""

import os


def share_cores() -> None:
    """Call before importing torch or numpy, whose idle threads otherwise spin for milliseconds.

    Two processes that spin on the same cores can slow each other a hundredfold.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
