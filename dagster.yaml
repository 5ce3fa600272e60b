# Dagster's settings for this project. History is kept in SQLite, under .dagster/.
# `microbiome-assets` turns these two off whatever they say here.
nux:
  enabled: false
telemetry:
  enabled: false

# Each run spreads over the free cores by itself.
concurrency:
  runs:
    max_concurrent_runs: 2

run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 1

# Steps report through the event log. Capturing their output costs helper processes.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

retention:
  sensor:
    purge_after_days:
      skipped: 1
