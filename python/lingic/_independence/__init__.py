"""The independence tests, a file each."""
