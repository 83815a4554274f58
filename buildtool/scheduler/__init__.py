"""Which package is fetched and built when, and where: on this node or in Slurm jobs."""
