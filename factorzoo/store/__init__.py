"""The workspace on disk: immutable Parquet files, and a manifest that lists the committed ones."""
