"""How fragile any translator is: its texts, its scores and faults, a gate, and a report."""
