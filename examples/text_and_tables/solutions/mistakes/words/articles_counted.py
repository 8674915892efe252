"""Which words does the docstring ask you to leave out?"""


def count_words(text):
    words = split_words(text)
    return {word: words.count(word) for word in words}
