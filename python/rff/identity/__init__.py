"""Models, enrolment, verdicts and alerts."""
