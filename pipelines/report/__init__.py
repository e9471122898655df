"""The audit's report: one offline page, and its summary as plain text."""

from pipelines.report.files import write_audit
from pipelines.report.wording import summary_text

__all__ = ["summary_text", "write_audit"]
