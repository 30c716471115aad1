"""What running unattended takes."""
