"""The toolchains, what each gives a build, and the CPUs and GPUs that it builds for."""
