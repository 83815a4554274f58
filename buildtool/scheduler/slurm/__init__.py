"""Builds in Slurm jobs."""
