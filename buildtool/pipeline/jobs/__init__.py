"""What the child process is started for. Each job is a function of a `BuildSpec` and its `Channels`."""
