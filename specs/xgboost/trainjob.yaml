framework: xgboost
nodes: 2
script: trainers.xgboost_trees
resources: {cpu: 4, memory: 4Gi}
