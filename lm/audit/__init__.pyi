from .runner import run_tests as run_tests
from .settings import AuditSettings as AuditSettings
from .subject import Subject as Subject
