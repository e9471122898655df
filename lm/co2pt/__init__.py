"""Co2PT: tuning a frozen model to treat a text and its counterfactual alike."""
