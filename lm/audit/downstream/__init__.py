"""Tests of a model's predictions on a task: bias-stsb, bias-nli and bios."""
