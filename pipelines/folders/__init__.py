"""Output folders: how they are written safely, and the files that training leaves in them."""
