"""Statistical tests, correlograms and decompositions."""
