"""Everything that would stop a build and can be known without starting it."""
