# Settings for 'berth agent --config FILE'. Each is named for a flag, and paths start from this
# file's folder. The host's name defaults to the machine's hostname.
server: [10.0.0.1:7420, 10.0.0.2:7420, 10.0.0.3:7420]
ca-file: ca.crt
token-file: agent.token
# join-token-file: join.token    # in place of token-file, for a host that enrols itself
label:
  zone: a
  disk: ssd
# address: 10.0.0.5
# device: {gpu: "0,1"}
# reserved-port: [22]
# exec: /usr/local/bin/hook /var/lib/berth/agent/processes
# exec-every: 5s
