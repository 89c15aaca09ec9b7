"""What users call, one job a module. The package `tagmask` exports these functions."""
