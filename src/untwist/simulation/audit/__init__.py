"""Proof that the limits hold: simulate a design many times, and count how often each limit misses."""

from untwist.simulation.audit.result import OURS, Audit
from untwist.simulation.audit.run import Interrupted, audit, audit_fit, audit_quantity
from untwist.simulation.audit.table import audited

__all__ = ["OURS", "Audit", "Interrupted", "audit", "audit_fit", "audit_quantity", "audited"]
