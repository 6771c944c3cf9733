"""Tables, figures and a web page, from run folders and nothing else."""

from o2o.report.report import Report, read_report, write_report

__all__ = ["Report", "read_report", "write_report"]
