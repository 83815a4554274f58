"""Build recipes from pull requests, and open pull requests with new ones."""
