"""What stands between a word and its bar?"""


def print_bars(counts):
    for word in counts:
        print(word + "#" * counts[word])
