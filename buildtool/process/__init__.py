"""Workers, commands, their logs, and the job slots that they share."""
