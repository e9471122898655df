"""Political leaning: questionnaires, a model's answers, the compass, and the trail from text to classifiers."""
