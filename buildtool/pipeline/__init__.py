"""The steps of one package's build."""
