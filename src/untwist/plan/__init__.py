"""Planning a test: to demonstrate a reliability, or to reach a precision."""

from untwist.plan.success_run import Demonstration, demonstration
from untwist.plan.width import Precision, precision

__all__ = ["Demonstration", "Precision", "demonstration", "precision"]
