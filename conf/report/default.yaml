enabled: true
detail: standard
headline: null
worst: 3
unit: null
marks: {}
