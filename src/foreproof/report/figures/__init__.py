"""Drawing with matplotlib: the shared style, and the figures that several sections use."""
