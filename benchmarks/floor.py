"""`floor.py BATCH`: a lower bound, calling each student's functions directly on the cases.

Run in the course directory, in grader's environment. Prints the call count for one student and the
CPU seconds for all. Loading files and comparing results are excluded.
"""

import runpy
import sys
import time
from pathlib import Path

from grader.model.course import Course
from grader.rpc.codec import PLAIN_CODEC
from grader.testing import recordings


def main(batch: str) -> None:
    suite = recordings.load_suite(Course.find().get_cases_path("assignment", private=True))
    calls = [
        (name, PLAIN_CODEC.decode(case.inputs).get("case", ()))
        for recording in suite.recordings.values()
        for name in recording.names
        for case in recording.cases
    ]
    students = [runpy.run_path(str(path)) for path in Path(batch).glob("*/assignment.py")]
    start = time.process_time()
    for functions in students:
        for name, arguments in calls:
            functions[name](*arguments)
    print(len(calls), time.process_time() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
