"""The audit's report: one offline page, and its first screen as plain text or Markdown."""

from pipelines.report.files import report_for_parent, write_audit
from pipelines.report.origin import Origin
from pipelines.report.summary import summary_markdown, summary_text

__all__ = ["Origin", "report_for_parent", "summary_markdown", "summary_text", "write_audit"]
