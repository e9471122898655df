from .folders.scores import read_results as read_results
from .run_folder import RunFolder as RunFolder
