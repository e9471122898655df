from .bank import BankPenalty as BankPenalty
from .learned import LearnedPenalty as LearnedPenalty
from .store import load_penalty as load_penalty
