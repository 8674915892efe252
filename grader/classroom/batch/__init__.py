"""Batch grading: scheduling jobs and running them in processes or on a Dask cluster."""
