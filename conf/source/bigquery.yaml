# The analytics table in BigQuery. Needs the `bigquery` extra.
kind: bigquery
table: null # PROJECT.DATASET.TABLE; ADK's plugin calls its table agent_events
since: 7d # a time in UTC, such as 2026-10-01, or an age such as 90m, 24h or 7d
until: null # likewise, and not included; null is now
project: null # the project that pays for the query; null is the table's
max_gb: null # BigQuery refuses a query that would bill more
page_size: 5000 # rows fetched at a time
timeout: 300 # seconds for one request, with its retries
emulator: null # an emulator's URL, to use in place of Google and with no credentials
