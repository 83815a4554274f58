# $R_PROFILE_USER names this, since R CMD INSTALL empties $R_TESTS for the processes that run a package's code.
if (!nzchar(Sys.getenv("R_TESTS"))) source(Sys.getenv("BT_WATCHER"))

# The profile that R would have read in place of this one.
invisible(lapply(Filter(file.exists, c(".Rprofile", "~/.Rprofile"))[1L], function(path) if (!is.na(path)) source(path)))
