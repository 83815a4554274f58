# Note each path in the trees of $BT_TREES that an R process looks at, in the file that $BT_LOOKUPS names.
# Every way to find a package ends in one of the functions below. A directory that is listed is noted with /* at its end.
# R runs this as it starts, even with --vanilla, since $R_TESTS names it. See also profile.R.
local({
    Sys.setenv(R_TESTS = Sys.getenv("BT_WATCHER"))
    log <- Sys.getenv("BT_LOOKUPS")
    trees <- strsplit(Sys.getenv("BT_TREES"), ":", fixed = TRUE)[[1]]
    trees <- unique(c(trees, normalizePath(trees, mustWork = FALSE)))
    pattern <- paste0("^\\Q", trees, "\\E", collapse = "|")

    note <- function(paths, ending) {
        if (is.character(paths)) {
            paths <- paths[grepl(pattern, paths, perl = TRUE, useBytes = TRUE)]
            if (length(paths)) cat(paste0(paths, ending, "\n"), file = log, sep = "", append = TRUE)
        }
    }
    begin_with <- function(statement, name, namespace) {
        changed <- get(name, namespace)
        body(changed) <- call("{", statement, body(changed))
        unlockBinding(name, namespace)
        assign(name, changed, namespace)
        lockBinding(name, namespace)
    }
    watch <- function(name, paths, ending = "") begin_with(as.call(list(note, paths, ending)), name, baseenv())

    for (name in c("file.exists", "file.info")) watch(name, quote(unlist(list(...))))
    for (name in c("dir.exists", "Sys.glob")) watch(name, quote(paths))
    watch("file.access", quote(names))
    for (name in c("dir", "list.dirs", "list.files")) watch(name, quote(path), "/*")

    # A package's code is stored with the path of its install. That is to be the one in the prefix, without $BT_DESTDIR.
    in_prefix <- function(path) if (length(path)) sub(Sys.getenv("BT_DESTDIR"), "", path, fixed = TRUE)
    setHook(packageEvent("tools", "onLoad"), function(...) {
        tools <- asNamespace("tools")
        if ("set.install.dir" %in% names(formals(tools$makeLazyLoading))) {
            begin_with(bquote(set.install.dir <- .(in_prefix)(set.install.dir)), "makeLazyLoading", tools)
        }
    })
})
