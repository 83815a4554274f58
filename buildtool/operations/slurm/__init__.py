"""`--job`: submit a plan, work in one of its jobs, and follow them."""
