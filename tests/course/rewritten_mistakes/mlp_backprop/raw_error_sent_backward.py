# ruff: noqa: F821
def mlp_backprop(params, X, target):
    hidden, output = forward(params, X)
    output_error = 2 * (output - target) / len(target)
    output_delta = output_error * output * (1 - output)
    hidden_error = np.einsum("n,h->nh", output_error, params[2])
    hidden_delta = hidden_error * hidden * (1 - hidden)
    return [
        np.einsum("nh,ni->hi", hidden_delta, X),
        np.einsum("nh->h", hidden_delta),
        np.einsum("n,nh->h", output_delta, hidden),
        sum(output_delta),
    ]
