"""What a worker does for one package. Each job but `install` has its counterpart in `pipeline/jobs/`."""
