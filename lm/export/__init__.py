"""Turns a run into an ordinary checkpoint or adapter, which needs nothing of Evenhand to be served."""
