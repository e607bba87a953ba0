"""What any network needs: its files, a number format, threads, processes and a training loop."""
