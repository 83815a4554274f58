"""The easyblock API, build environment, command runner and scheduler."""
