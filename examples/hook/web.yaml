kind: Workload
name: web
handover: 1m
data:
  command: [bin/hello, hello]
  ready: http://$ADDRESS/
