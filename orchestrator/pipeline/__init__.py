"""What commands share: setting a cell up, running jobs, judging, and writing reports."""
