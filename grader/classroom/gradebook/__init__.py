"""Final grades, the instructor's decisions, and the files derived from them."""
