"""What this machine is: OS, CPU, usable cores, memory, GPUs."""
