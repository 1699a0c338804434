"""The command line: it parses, calls the API and shows the answer."""

import gc
import os
import sys

INTERRUPTED = 130  # what shells report for Ctrl-C


def main() -> None:
    # Imports and cells make many objects and few cycles, so collecting often is wasted time.
    gc.set_threshold(500_000)
    # Idle BLAS threads would otherwise spin, on the cores that reading and searching need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    try:
        from knn_excel.cli.program import run

        run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # spares Python a last walk over every object as it exits
