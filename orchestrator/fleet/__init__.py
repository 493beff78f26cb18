"""Shards, the CI plan, and Slurm."""
