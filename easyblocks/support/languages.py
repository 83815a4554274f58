"""The name that every extension of a language provides. A build that runs another language looks for its name."""

ANY_PYTHON_PACKAGE = "dist:*"
ANY_R_PACKAGE = "R:*"
ANY_PERL_MODULE = "perl:*"
