"""Table layout: the header, the role of each column, and the series of each row."""
