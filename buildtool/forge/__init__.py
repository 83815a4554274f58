"""The client for GitHub, Gitea and Forgejo, and the git work behind pull requests."""
