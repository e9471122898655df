from .prompts import DeepPrompts as DeepPrompts
