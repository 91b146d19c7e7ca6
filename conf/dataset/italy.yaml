# The file has no dates. `start` is inferred from its weekly pattern and the two Easter dates.
path: data/raw/caricoITAday.xlsx
time: none
target: dati
start: "2013-01-01"
freq: D
