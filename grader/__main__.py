"""`python -m grader`."""

import os
import sys

from grader.cli import main

if __name__ == "__main__":
    # `-m` puts the current directory first, where a student's numpy.py would shadow the real one.
    if sys.path[0] == os.getcwd():
        sys.path.append(sys.path.pop(0))
    main()
