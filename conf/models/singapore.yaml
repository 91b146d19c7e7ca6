defaults: [naive, arima, _self_]

arima: {period: 1, constant: false, search: grid, search_d: true, max_d: 2, max_p: 3, max_q: 3, criterion: aic}
arima_321: {_target_: foreproof.models.arima.Arima, p: 3, d: 2, q: 1, period: 1, constant: false}
arima_212: {_target_: foreproof.models.arima.Arima, p: 2, d: 1, q: 2, period: 1, constant: false}
