"""Figures over time, drawn by `templates/conversations/_chart.html`. Places are in percent, to fit any size."""
