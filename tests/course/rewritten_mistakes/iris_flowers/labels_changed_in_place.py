def to_signed_labels(labels):
    for i in range(len(labels)):
        if labels[i] == 0:
            labels[i] = -1
    return labels
