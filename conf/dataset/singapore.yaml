path: data/raw/Singapore_C19_Time_Series.csv
time: date
target: value
parts: type
aggregate: sum
start: "2022-01-01"
end: "2022-04-30"
