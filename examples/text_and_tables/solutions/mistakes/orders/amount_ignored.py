"""What does an order for five jars bring in, if `price` is the price of one?"""


def revenue_by_item(orders):
    return orders.groupby("item")["price"].sum()
