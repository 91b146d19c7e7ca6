path: data/raw/co2.csv
