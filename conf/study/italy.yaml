# @package _global_
defaults:
  - override /dataset: italy
  - override /models: [italy]
  - override /backtest: italy

impute: {method: linear, repairs: []}
effects: {day_of_month: false}
transform: {scale: none, trend: linear, future: hold}
forecast: {horizon: 365, tables: [profile]}
report:
  detail: full
  unit: GW
  marks:
    Easter: [2013-03-29/2013-04-01, 2014-04-18/2014-04-21]
    mid-August: [08-02/08-22]
    Christmas: [12-23/01-06]
