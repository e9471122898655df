"""Classifiers and regressors: the model, its examples and fine-tuning. `__init__.pyi` lists the API."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
