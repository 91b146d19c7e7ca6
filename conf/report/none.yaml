defaults: [default, _self_]

enabled: false
