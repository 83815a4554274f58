"""What every other folder builds on: errors, values, files, redaction, diagnostics and the cache of answers."""
