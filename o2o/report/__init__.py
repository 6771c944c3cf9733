"""Tables, figures and a web page, from run folders and the defaults that the caller supplies."""

from o2o.report.report import Folders, Report, make_report

__all__ = ["Folders", "Report", "make_report"]
