"""What the commands share: options, task files and the terminal."""
