def test_stockrooms_share_nothing(student):
    """Two stockrooms keep separate counts."""
    first, second = student.Stockroom(), student.Stockroom()
    first.add("tea", 2)
    assert second.count("tea") == 0
