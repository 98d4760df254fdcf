# An export of the analytics table: JSONL, gzipped or not, or Parquet.
kind: file
path: null # a file, a folder of them, or a pattern such as "'rows-*.json.gz'"
