defaults: [expanding]
