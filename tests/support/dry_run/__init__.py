"""The comparison of bt's commands, variables and modules with those of EasyBuild's dry run."""
