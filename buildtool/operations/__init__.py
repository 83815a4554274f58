"""All that bt does, as functions of a workspace and a request. The command line and Slurm jobs call these."""
