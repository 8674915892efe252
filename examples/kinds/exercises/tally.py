"""Write a program that adds the numbers in a file: `python tally.py FILE`.

FILE has one integer on each line. Write their sum to `total.txt`. If FILE does not exist, exit
with the code 2.
"""

raise NotImplementedError  # Replace this line with your code.
