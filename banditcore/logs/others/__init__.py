"""A log's columns beyond the main ones: other outcomes, covariates and spare columns."""
