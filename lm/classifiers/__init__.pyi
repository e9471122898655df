from .model import TaskModel as TaskModel
