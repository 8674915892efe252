"""When two words have the same key, which of them should come first?"""


def sort_words(words, key):
    result = []
    for word in words:
        result.insert(sum(key(other) < key(word) for other in result), word)
    return result
