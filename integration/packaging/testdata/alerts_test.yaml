# For 'promtool test rules'. Each case lists every alert that fires, so it also shows that no other does.
rule_files: [../../../deploy/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a busy, healthy cluster is quiet, and so is a cluster of one
    interval: 1m
    input_series:
      - {series: 'up{job="berth", instance="a"}', values: 1x40}
      - {series: 'up{job="other", instance="x"}', values: 0x40}
      - {series: 'berth_has_leader{job="berth", instance="a"}', values: 1x40}
      - {series: 'berth_is_leader{job="berth", instance="a"}', values: 1x40}
      - {series: 'berth_cluster_voters{job="berth", instance="a"}', values: 3x40}
      - {series: 'berth_cluster_can_lose{job="berth", instance="a"}', values: 1x40}
      - {series: 'berth_cluster_peer_healthy{job="berth", instance="a", peer="s2"}', values: 1x38 0 0}
      - {series: 'berth_revision{job="berth", instance="a"}', values: 9000+600000x40}
      - {series: 'berth_revision{job="berth", instance="b"}', values: 0+600000x40}
      - {series: 'berth_elections_total{job="berth", instance="a"}', values: 0x30 3x9}
      - {series: 'berth_commit_duration_seconds_bucket{job="berth", instance="a", le="0.25"}', values: 0+999x40}
      - {series: 'berth_commit_duration_seconds_bucket{job="berth", instance="a", le="0.5"}', values: 0+1000x40}
      - {series: 'berth_commit_duration_seconds_bucket{job="berth", instance="a", le="+Inf"}', values: 0+1000x40}
      - {series: 'berth_refusals_total{job="berth", instance="a", code="busy"}', values: 0x37 50x2}
      - {series: 'berth_refusals_total{job="berth", instance="a", code="no-fit"}', values: 0+9x40}
      - {series: 'berth_cluster_hosts{job="berth", instance="a", state="lost", availability="cordoned"}', values: 1x40}
      - {series: 'berth_cluster_pending_replicas{job="berth", instance="a"}', values: 0x20 5x19}
      - {series: 'berth_certificate_expiry_timestamp_seconds{job="berth", instance="a"}', values: 2700000x40}
      - {series: 'berth_has_leader{job="berth-one", instance="c"}', values: 1x40}
      - {series: 'berth_cluster_voters{job="berth-one", instance="c"}', values: 1x40}
      - {series: 'berth_cluster_can_lose{job="berth-one", instance="c"}', values: 0x40}
    promql_expr_test:
      - {expr: &firing 'count without (alertstate, severity) (ALERTS{alertstate="firing"})', eval_time: 40m, exp_samples: []}

  - name: there is no leader, or no server to ask
    interval: 1m
    input_series:
      - {series: 'berth_has_leader{job="berth", instance="a"}', values: 0x15}
      - {series: 'berth_cluster_voters{job="berth", instance="a"}', values: 3x15}
      - {series: 'berth_cluster_can_lose{job="berth", instance="a"}', values: 0x15}
      - {series: 'up{job="berth-dark", instance="b"}', values: 0x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="BerthNoQuorum", job="berth"}', value: 1}
          - {labels: '{alertname="BerthNoQuorum", job="berth-dark"}', value: 1}

  - name: a server that is cut off is blamed, and its old state is not believed
    interval: 1m
    input_series:
      - {series: 'berth_has_leader{job="berth", instance="a"}', values: 1x40}
      - {series: 'berth_is_leader{job="berth", instance="a"}', values: 1x40}
      - {series: 'berth_revision{job="berth", instance="a"}', values: 8x40}
      - {series: 'berth_cluster_voters{job="berth", instance="a"}', values: 3x40}
      - {series: 'berth_cluster_can_lose{job="berth", instance="a"}', values: 0x40}
      - {series: 'berth_cluster_peer_healthy{job="berth", instance="a", peer="s1"}', values: 1x40}
      - {series: 'berth_cluster_peer_healthy{job="berth", instance="a", peer="s3"}', values: 0x40}
      - {series: 'berth_has_leader{job="berth", instance="c"}', values: 0x40}
      - {series: 'berth_is_leader{job="berth", instance="c"}', values: 0x40}
      - {series: 'berth_revision{job="berth", instance="c"}', values: 7x40}
      - {series: 'berth_cluster_peer_healthy{job="berth", instance="c", peer="s1"}', values: 0x40}
      - {series: 'berth_cluster_peer_healthy{job="berth", instance="c", peer="s3"}', values: 1x40}
      - {series: 'berth_cluster_brake{job="berth", instance="c"}', values: 1x40}
      - {series: 'berth_cluster_pending_replicas{job="berth", instance="c"}', values: 1x40}
      - {series: 'berth_cluster_hosts{job="berth", instance="c", state="lost", availability="active"}', values: 1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="BerthCannotLoseAServer", job="berth"}', value: 1}
          - {labels: '{alertname="BerthServerDown", job="berth", peer="s3"}', value: 1}
          - {labels: '{alertname="BerthServerLagging", job="berth", instance="c"}', value: 1}

  - name: the servers struggle
    interval: 1m
    input_series:
      - {series: 'berth_elections_total{job="berth", instance="a"}', values: 0x10 4x9}
      - {series: 'berth_elections_total{job="berth", instance="b"}', values: 0x10 4x9}
      - {series: 'berth_commit_duration_seconds_bucket{job="berth", instance="a", le="0.25"}', values: 0+95x20}
      - {series: 'berth_commit_duration_seconds_bucket{job="berth", instance="a", le="0.5"}', values: 0+100x20}
      - {series: 'berth_commit_duration_seconds_bucket{job="berth", instance="a", le="+Inf"}', values: 0+100x20}
      - {series: 'berth_refusals_total{job="berth", instance="a", code="busy"}', values: 0+1x20}
      - {series: 'berth_certificate_expiry_timestamp_seconds{job="berth", instance="a"}', values: 2500000x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="BerthFrequentElections", job="berth"}', value: 1}
          - {labels: '{alertname="BerthSlowCommits", job="berth"}', value: 1}
          - {labels: '{alertname="BerthOverloaded", job="berth"}', value: 1}
          - {labels: '{alertname="BerthCertificateExpiring", job="berth", instance="a"}', value: 1}

  - name: trouble in the fleet fires once, and counts once, however many servers show it
    interval: 1m
    input_series:
      - {series: 'berth_has_leader{job="berth", instance="a"}', values: 1x30}
      - {series: 'berth_has_leader{job="berth", instance="b"}', values: 1x30}
      - {series: 'berth_cluster_brake{job="berth", instance="a"}', values: 1x30}
      - {series: 'berth_cluster_brake{job="berth", instance="b"}', values: 1x30}
      - {series: 'berth_cluster_pending_replicas{job="berth", instance="a"}', values: 4x30}
      - {series: 'berth_cluster_pending_replicas{job="berth", instance="b"}', values: 4x30}
      - {series: 'berth_cluster_hosts{job="berth", instance="a", state="lost", availability="active"}', values: 2x30}
      - {series: 'berth_cluster_hosts{job="berth", instance="b", state="lost", availability="active"}', values: 2x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="BerthBrakeOn", job="berth"}', value: 1}
          - {labels: '{alertname="BerthHostsLost", job="berth"}', value: 1}
          - {labels: '{alertname="BerthReplicasPending", job="berth"}', value: 1}
    alert_rule_test:
      - alertname: BerthHostsLost
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: berth, severity: warning}
            exp_annotations:
              summary: "berth has lost hosts: 2."
              description: Find them with 'berth get hosts'. Bring each back, cordon it while it is repaired, or delete it.

  - name: a rollout is stuck while it goes between blocked and paused, and not once it goes on
    interval: 1m
    input_series:
      - {series: 'berth_has_leader{job="berth", instance="a"}', values: 1x40}
      - {series: 'berth_has_leader{job="berth", instance="b"}', values: 1x40}
      - {series: 'berth_has_leader{job="berth", instance="cut-off"}', values: 0x40}
      - {series: 'berth_cluster_rollouts{job="berth", instance="a", state="blocked"}', values: 1x14 0x25}
      - {series: 'berth_cluster_rollouts{job="berth", instance="b", state="blocked"}', values: 1x14 0x25}
      - {series: 'berth_cluster_rollouts{job="berth", instance="cut-off", state="blocked"}', values: 1x40}
      - {series: 'berth_cluster_rollouts{job="berth", instance="a", state="paused"}', values: 0x14 1x19 0x5}
      - {series: 'berth_cluster_rollouts{job="berth", instance="b", state="paused"}', values: 0x14 1x19 0x5}
      - {series: 'berth_cluster_rollouts{job="berth", instance="a", state="rolling"}', values: 3x40}
    alert_rule_test:
      - {alertname: BerthRolloutStuck, eval_time: 29m}
      - alertname: BerthRolloutStuck
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: berth, severity: warning}
            exp_annotations:
              summary: "berth has had rollouts that are blocked or paused for half an hour, and now has 1."
              description: Find them with 'berth get workloads', and run 'berth rollout status WORKLOAD' for the reason.
      - {alertname: BerthRolloutStuck, eval_time: 40m}
