kind: Workload
name: web
autoPorts: [http]
stopTimeout: 30s
update:
  order: start-first
handover: 1m
data:
  command: [bin/hello, hello]
  ready: http://$ADDRESS:$PORT_HTTP/
  stopDelay: 1s
