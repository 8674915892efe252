"""Write a program that adds the numbers in a file: `python tally.py FILE`.

FILE has one integer on each line. Write their sum to `total.txt`. If FILE does not exist, exit
with the code 2.
"""

import sys
from pathlib import Path

source = Path(sys.argv[1])
if not source.exists():
    sys.exit(2)
total = sum(int(line) for line in source.read_text().split())
Path("total.txt").write_text(f"{total}")
