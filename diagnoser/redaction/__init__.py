"""Removes secrets from data as it enters, and keeps what a diagnosis needs: structure, names, hosts and ports."""

from diagnoser.redaction.marks import MARK, is_redacted
from diagnoser.redaction.redactor import Redactor, redact_with_all

__all__ = ["MARK", "Redactor", "is_redacted", "redact_with_all"]
