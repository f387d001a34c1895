"""`compare`: its splits, its models, its tables and its report."""
