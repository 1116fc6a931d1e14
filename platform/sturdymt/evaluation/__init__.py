"""Metrics, significance and the robustness grid."""
