"""After a refusal, how many should still be in the stockroom?"""


class Stockroom(Stockroom):
    def take(self, item, amount):
        self.add(item, -amount)
        if self.count(item) < 0:
            raise OutOfStock(item)
