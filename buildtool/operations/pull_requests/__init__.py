"""Take recipes from pull requests, and propose them in ones."""
