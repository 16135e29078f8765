# Prometheus alerts for Berth: see docs/monitoring.md.
# Give each cluster one scrape job, with a name that starts with "berth".
#
# A server that is cut off shows an old state, so the rules on the fleet ask only those that have a leader.
groups:
  - name: berth
    rules:
      - alert: BerthNoQuorum
        expr: max by (job) (berth_has_leader) == 0 or max by (job) (up{job=~"berth.*"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No server of {{ $labels.job }} reports a leader, so nothing can be placed or moved."
          description: >-
            Run 'berth status', and start or reconnect the servers that it names. If it shows a leader, check
            Prometheus's token and CA. Use 'berth recover' only if a majority is lost for good.

      - alert: BerthCannotLoseAServer
        expr: max by (job) (berth_cluster_can_lose and berth_has_leader == 1 and berth_cluster_voters > 1) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} will lose its quorum if one more server fails."
          description: Restart no server. Run 'berth status', and repair the unhealthy ones or add another.

      - alert: BerthServerDown
        expr: max by (job, peer) (berth_cluster_peer_healthy and ignoring (peer) berth_is_leader == 1) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The leader of {{ $labels.job }} sees {{ $labels.peer }} as unhealthy."
          description: Run 'berth status' for the reason. If the server is down, start it, or take it out with 'berth peer remove'.

      - alert: BerthServerLagging
        # A lag in revisions means little, since a busy cluster makes thousands a second.
        expr: berth_revision < on (job) group_left max by (job) (berth_revision offset 2m)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is more than two minutes behind {{ $labels.job }}."
          description: Read its log, and check its disk and its link to the leader.

      - alert: BerthFrequentElections
        expr: sum by (job) (increase(berth_elections_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} keeps changing its leader."
          description: Look for servers that restart, are short of CPU, have a slow disk or lose packets.

      - alert: BerthSlowCommits
        expr: histogram_quantile(0.99, sum by (job, le) (rate(berth_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than 1% of the commits of {{ $labels.job }} take over 250 ms."
          description: >-
            If berth_raft_log_write_duration_seconds is high on a server, give it a faster disk or one of its own.
            Otherwise check the network between the servers.

      - alert: BerthOverloaded
        expr: sum by (job) (rate(berth_refusals_total{code="busy"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} keeps refusing requests as busy."
          description: Find the caller that floods it, in 'berth events' if it writes, or give the servers more CPU.

      - alert: BerthBrakeOn
        expr: max by (job) (berth_cluster_brake and berth_has_leader == 1) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Most hosts of {{ $labels.job }} are silent, so none is marked lost and their replicas stay."
          description: Check the network and the agents' tokens. If the hosts are really gone, run 'berth brake release'.

      - alert: BerthHostsLost
        expr: max by (job) (berth_cluster_hosts{state="lost", availability="active"} and on (job, instance) berth_has_leader == 1) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has lost hosts: {{ $value }}."
          description: Find them with 'berth get hosts'. Bring each back, cordon it while it is repaired, or delete it.

      - alert: BerthReplicasPending
        expr: max by (job) (berth_cluster_pending_replicas and berth_has_leader == 1) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has had replicas without a host for half an hour, and now has {{ $value }}."
          description: Run 'berth get workloads --pending' and 'berth why WORKLOAD', then add room or relax the rule.

      - alert: BerthRolloutStuck
        expr: sum by (job) (max by (job, state) (berth_cluster_rollouts{state=~"blocked|paused"} and on (job, instance) berth_has_leader == 1)) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has had rollouts that are blocked or paused for half an hour, and now has {{ $value }}."
          description: Find them with 'berth get workloads', and run 'berth rollout status WORKLOAD' for the reason.

      - alert: BerthCertificateExpiring
        expr: berth_certificate_expiry_timestamp_seconds - time() < 30 * 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }}, or its CA's, runs out within 30 days."
          description: Run 'berth init --renew' and copy the new server.crt to the server, which needs no restart.
