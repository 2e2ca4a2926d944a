"""The import pipeline, and one package per data kind that validates and writes its rows."""
