script: train
targets: [new, middle, old]
