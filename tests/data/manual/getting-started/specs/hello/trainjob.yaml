# A spec with two slips.
framework: plain
numNodes: 2
command: [python3, --version]
env: {LOG_LEVEL: info}
shm: false
resources: {memory: 16GB}
