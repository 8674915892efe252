"""Should a coin that is not used get a line?"""

rest = int(input())
for value in [50, 20, 10, 5, 2, 1]:
    print(f"{rest // value} x {value}")
    rest %= value
