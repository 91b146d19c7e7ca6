# The file has 18 duplicate dates, and the study uses the row order.
path: data/raw/goldstock.csv
time: none
target: Close
