"""Write a program that reads an amount in cents, and pays it with the fewest coins.

The coins are worth 50, 20, 10, 5, 2 and 1 cents. Print a line for each coin that is used, the
largest first. For the input 90, print:

    1 x 50
    2 x 20

Use a loop. You may choose the prompt.
"""

raise NotImplementedError  # Replace this line with your code.
