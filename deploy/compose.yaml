# Three servers on one machine, from the folders that 'berth init' wrote: see docs/deployment.md.
x-server: &server
  image: berth
  command: [server, --config, /etc/berth/server.yaml, --data-dir, /var/lib/berth/server]
  restart: unless-stopped
  stop_grace_period: 15s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test: [CMD, /usr/bin/berth, status, --as-server, /etc/berth/server.yaml]
    interval: 10s
    timeout: 5s

services:
  s1:
    <<: *server
    ports: ["127.0.0.1:7421:7420"]
    volumes: ["./berth-cluster/s1:/etc/berth:ro", "s1:/var/lib/berth"]
  s2:
    <<: *server
    ports: ["127.0.0.1:7422:7420"]
    volumes: ["./berth-cluster/s2:/etc/berth:ro", "s2:/var/lib/berth"]
  s3:
    <<: *server
    ports: ["127.0.0.1:7423:7420"]
    volumes: ["./berth-cluster/s3:/etc/berth:ro", "s3:/var/lib/berth"]

volumes:
  s1:
  s2:
  s3:
